package drivertest

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/internal/parallel"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
)

func oneInsideAtATime(s *suite) {
	for _, clients := range [][]*dlock.Client{
		{s.client(longTTL)},
		{s.client(longTTL), s.client(longTTL), s.client(longTTL)},
	} {
		room := locktest.Room{Capacity: 1}
		var lastToken atomic.Int64
		var workers parallel.Group
		for i := range 100 {
			mutex := clients[i%len(clients)].Mutex("k", dlock.WithWaitTimeout(testenv.Patience))
			workers.Go(func() {
				for range 3 {
					err := mutex.Do(s.Context(), func(ctx context.Context) error {
						defer room.Enter(s)()
						lease, _ := dlock.FromContext(ctx, "k")
						if last := lastToken.Swap(lease.Token()); lease.Token() <= last {
							s.Errorf("token %d follows %d", lease.Token(), last)
						}
						runtime.Gosched()
						return nil
					})
					if err != nil {
						s.Error(err)
					}
				}
			})
		}
		workers.Wait()
	}
}

func semaphoreAdmitsItsLimit(s *suite) {
	permits := s.client(longTTL).Semaphore("k", 3)
	leases := []*dlock.Lease{locktest.Take(s, permits), locktest.Take(s, permits), locktest.Take(s, permits)}
	rival := s.client(longTTL).Semaphore("k", 3)
	locktest.WantBusy(s, rival)
	first, second := s.enqueue("k", rival), s.enqueue("k", rival)

	testenv.OK(s, leases[1].Unlock())
	first.Lease(s)
	s.awaitWaiters("k", 1)
	second.WantWaiting(s)
}

func semaphoreIsRefused(s *suite) {
	_, err := s.client(longTTL).Semaphore("k", 2).Lock(s.Context())
	testenv.Is(s, err, errors.ErrUnsupported)
}

func anotherLimitConflicts(s *suite) {
	ours, theirs := s.client(longTTL), s.client(longTTL)
	permit := locktest.Take(s, ours.Semaphore("pool", 2))
	locktest.Take(s, ours.Mutex("mutex"))

	for _, locker := range []*dlock.Locker{
		theirs.Semaphore("pool", 3), theirs.Mutex("pool"), theirs.RWMutex("pool").Reader(), theirs.Semaphore("mutex", 1),
	} {
		testenv.Is(s, locktest.Wait(s.Context(), locker).Err(s), dlock.ErrConflict)
	}
	_, err := theirs.Semaphore("pool", 3).TryLock(s.Context())
	testenv.Contains(s, err.Error(), "limit of 2")

	testenv.OK(s, permit.Unlock())
	locktest.WantFree(s, theirs.Semaphore("pool", 3))
}

func anyStringIsADistinctKey(s *suite) {
	keys := []string{
		"a", "A", "a ", " a", "a\n", "a\x00", "a\x00b", "\xff\xfe", "\u00e9", "e\u0301", "库存", "🔒",
		"{a}", "{a}b", "{}", "}", "a}b", "{", "a/b", "a%2Fb", "/", ".", "..", "*", "%s", `"'\`,
		"lock:a", "a:queue", "Dlock:a", strings.Repeat("k", 1023), strings.Repeat("k", 1024),
	}
	labels := dlock.WithLabels(map[string]string{"note": "any text: \x00 \xff \" %d \r\n"})
	ours, theirs := s.client(longTTL), s.client(longTTL)
	var leases []*dlock.Lease
	for _, key := range keys {
		leases = append(leases, locktest.Take(s, ours.Mutex(key, labels)))
	}
	for i, key := range keys {
		locktest.WantBusy(s, theirs.Mutex(key))
		next := s.enqueue(key, theirs.Mutex(key, labels))
		testenv.OK(s, leases[i].Unlock())
		testenv.OK(s, next.Lease(s).Unlock())
	}
	s.awaitEmpty()
}

func workOutlastsTheTTL(s *suite) {
	ours, theirs := s.client(s.ShortTTL), s.client(s.ShortTTL)
	leases := []*dlock.Lease{
		locktest.Take(s, ours.Mutex("mutex")),
		locktest.Take(s, ours.RWMutex("read").Reader()),
		locktest.Take(s, s.permits(ours, "permit", 1)),
	}
	for range 12 {
		time.Sleep(s.ShortTTL / 4)
		locktest.WantBusy(s, theirs.Mutex("mutex"))
		locktest.WantBusy(s, theirs.Mutex("read"))
		locktest.WantBusy(s, s.permits(theirs, "permit", 1))
	}
	for _, lease := range leases {
		testenv.OK(s, lease.Unlock())
	}
}
