package drivertest

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
)

// A searcher is a backend that counts its client's searches for deadlocks, and can fail them.
type searcher struct {
	driver.Backend
	driver.Inspector
	held     string // each search starts from this key
	searches atomic.Int32
	blind    atomic.Bool
}

func (s *searcher) Inspect(ctx context.Context, keys []string) ([]driver.LockInfo, error) {
	if s.blind.Load() {
		return nil, driver.ErrUnavailable
	}
	if slices.Contains(keys, s.held) {
		s.searches.Add(1)
	}
	return s.Inspector.Inspect(ctx, keys)
}

func lastToJoinACycleIsItsOneVictim(s *suite) {
	keys := []string{"a", "b\xff", "c"}
	var searchers []*searcher
	var clients []*dlock.Client
	var leases []*dlock.Lease
	for i, name := range []string{"ann", "bob", "cy"} {
		b := s.Open()
		searchers = append(searchers, &searcher{Backend: b, Inspector: b.(driver.Inspector), held: keys[i]})
		clients = append(clients, locktest.NewClient(s, searchers[i], dlock.Config{Identity: name, TTL: longTTL}))
		leases = append(leases, locktest.Take(s, clients[i].Mutex(keys[i])))
	}
	searchers[2].blind.Store(true) // so that the cycle stands while the others look at it
	var waiters []*locktest.Waiter
	for i, lease := range leases {
		wanted := keys[(i+1)%len(keys)]
		waiters = append(waiters, locktest.Wait(lease.Context(s.Context()), clients[i].Mutex(wanted)))
		s.awaitWaiters(wanted, 1)
		time.Sleep(2 * time.Millisecond) // a store may count in milliseconds
	}

	// A client acts on what two searches have seen, before it starts a third.
	ann, bob := searchers[0].searches.Load(), searchers[1].searches.Load()
	testenv.Await(s, "the others have seen the cycle and wait on", func() bool {
		return searchers[0].searches.Load() >= ann+3 && searchers[1].searches.Load() >= bob+3
	})
	searchers[2].blind.Store(false)
	err := waiters[2].Err(s)
	testenv.Is(s, err, dlock.ErrDeadlock)
	testenv.Contains(s, err.Error(), `holds "c" and waits for "a"; "ann" holds "a" and waits for "b\xff"; "bob" holds "b\xff" and waits for "c"`)

	testenv.OK(s, leases[2].Unlock())
	for i := 1; i >= 0; i-- {
		testenv.OK(s, waiters[i].Lease(s).Unlock())
		testenv.OK(s, leases[i].Unlock())
	}
	s.awaitEmpty()
}
