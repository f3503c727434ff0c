package drivertest

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/internal/parallel"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
)

func waitersKeepTheirOrderForTenTTLs(s *suite) {
	holder := locktest.Take(s, s.client(s.ShortTTL).Mutex("k"))
	var waiters []*locktest.Waiter
	for range 5 {
		waiters = append(waiters, s.enqueue("k", s.client(s.ShortTTL).Mutex("k")))
	}
	time.Sleep(10 * s.ShortTTL)
	for i, next := range waiters {
		for _, later := range waiters[i:] {
			later.WantWaiting(s)
		}
		testenv.OK(s, holder.Unlock())
		holder = next.Lease(s)
	}
}

func waiterBeatsALoopThatLocksAgain(s *suite) {
	greedy := s.client(longTTL).Mutex("k")
	lease := locktest.Take(s, greedy)
	waiter := s.enqueue("k", s.client(longTTL).Mutex("k"))

	testenv.OK(s, lease.Unlock())
	locktest.WantBusy(s, greedy)
	again := locktest.Wait(s.Context(), greedy)
	testenv.OK(s, waiter.Lease(s).Unlock())
	again.Lease(s)
}

func waitingWriterHoldsBackLaterReaders(s *suite) {
	rw := s.client(longTTL).RWMutex("k")
	first, second := locktest.Take(s, rw.Reader()), locktest.Take(s, rw.Reader())
	writer := s.enqueue("k", s.client(longTTL).RWMutex("k").Writer())
	locktest.WantBusy(s, rw.Reader())
	third, fourth := s.enqueue("k", rw.Reader()), s.enqueue("k", rw.Reader())

	testenv.OK(s, first.Unlock())
	testenv.Equal(s, "waiters", s.Waiters("k"), 3)
	testenv.OK(s, second.Unlock())
	written := writer.Lease(s)
	testenv.Equal(s, "waiters", s.Waiters("k"), 2)

	testenv.OK(s, written.Unlock())
	third.Lease(s)
	fourth.Lease(s)
}

func waitThatRunsOutIsBusy(s *suite) {
	holder := locktest.Take(s, s.client(longTTL).Mutex("k"))
	rival := s.client(longTTL)

	_, err := rival.Mutex("k", dlock.WithWaitTimeout(s.ShortTTL)).Lock(s.Context())
	testenv.Is(s, err, dlock.ErrBusy, context.DeadlineExceeded)
	testenv.IsNot(s, err, dlock.ErrUnavailable)

	s.awaitWaiters("k", 0)
	testenv.OK(s, holder.Unlock())
	locktest.WantFree(s, rival.Mutex("k"))
}

func opposedMultisBothProgress(s *suite) {
	room := locktest.Room{Capacity: 1}
	work := func(context.Context) error {
		defer room.Enter(s)()
		time.Sleep(200 * time.Microsecond)
		return nil
	}
	var workers parallel.Group
	for i, keys := range [][]string{{"a", "b"}, {"b", "a"}, {"b", "c", "a"}} {
		multi := s.client(longTTL).Multi(keys, dlock.WithWaitTimeout(testenv.Patience))
		random := rand.New(rand.NewPCG(1, uint64(i)))
		workers.Go(func() {
			for range 50 {
				ctx, cancel := context.WithTimeout(s.Context(), time.Duration(random.IntN(1000))*time.Microsecond)
				if err := multi.Do(ctx, work); err != nil && !errors.Is(err, context.DeadlineExceeded) {
					s.Error(err)
				}
				cancel()
				if err := multi.Do(s.Context(), work); err != nil {
					s.Error(err)
					return
				}
			}
		})
	}
	workers.Wait()
	s.awaitEmpty()
}
