package drivertest

import (
	"context"
	"errors"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/internal/parallel"
	"github.com/go-dlock/dlock/internal/testenv"
)

func cancelledCallsLeaveNothing(s *suite) {
	const spareGoroutines = 10 // a backend may keep a few, but none for each call
	client := s.client(longTTL)
	lockers := []*dlock.Locker{
		client.Mutex("a"), client.RWMutex("a").Reader(), s.permits(client, "pool", 2), client.Multi([]string{"a", "b"}),
	}
	goroutines := testenv.Goroutines()

	var workers parallel.Group
	for i := range 40 {
		random := rand.New(rand.NewPCG(2, uint64(i)))
		workers.Go(func() {
			for range 75 {
				ctx, cancel := context.WithTimeout(s.Context(), time.Duration(random.IntN(4000))*time.Microsecond)
				err := lockers[random.IntN(len(lockers))].Do(ctx, func(context.Context) error {
					time.Sleep(100 * time.Microsecond)
					return nil
				})
				cancel()
				if err != nil && !errors.Is(err, context.DeadlineExceeded) {
					s.Error(err)
				}
			}
		})
	}
	workers.Wait()

	s.awaitEmpty()
	testenv.Await(s, "the goroutines have ended", func() bool { return testenv.Goroutines() <= goroutines+spareGoroutines })
	ended, cancel := context.WithCancel(s.Context())
	cancel()
	testenv.OK(s, client.Shutdown(ended)) // it would fail if a lease remained
}

func manyNamesLeaveNothing(s *suite) {
	const workerCount, names = 50, 10_000
	client := s.client(longTTL)
	var workers parallel.Group
	for first := range workerCount {
		workers.Go(func() {
			for n := first; n < names; n += workerCount {
				key := strconv.Itoa(n)
				locker := [...]*dlock.Locker{client.Mutex(key), client.RWMutex(key).Reader(), s.permits(client, key, 2)}[n%3]
				if err := locker.Do(s.Context(), func(context.Context) error { return nil }); err != nil {
					s.Error(err)
				}
			}
		})
	}
	workers.Wait()
	s.awaitEmpty()
}

func releaseWorksInAnyState(s *suite) {
	b := s.backend()
	req := driver.Request{Key: "k", TTL: longTTL}
	testenv.OK(s, s.claim(b, req).release()) // never sent

	old, _ := s.hold(b, req)
	refused := s.claim(b, req)
	_, err := refused.Acquire(s.Context())
	testenv.Is(s, err, driver.ErrBusy)
	testenv.OK(s, refused.release())
	testenv.OK(s, old.renew())

	testenv.OK(s, old.release())
	testenv.Is(s, old.renew(), driver.ErrLost)
	s.awaitEmpty() // the renewal created nothing

	current, _ := s.hold(b, req)
	testenv.OK(s, old.release())
	testenv.OK(s, current.renew())
}
