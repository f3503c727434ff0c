package locktest

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/internal/parallel"
	"github.com/go-dlock/dlock/internal/testenv"
)

// Traffic locks and unlocks in the background while a test disturbs the store.
// It fails the test if two leases on a key are valid at once, if a token does
// not rise, or if a call fails for any cause but a lost lease.
type Traffic struct {
	t       testing.TB
	stop    context.CancelFunc
	workers parallel.Group
	cycles  []atomic.Int64 // of each worker

	mu     sync.Mutex
	latest map[string]*dlock.Lease
}

// StartTraffic runs a goroutine for each of lockers, which must be exclusive.
func StartTraffic(t testing.TB, lockers ...*dlock.Locker) *Traffic {
	ctx, stop := context.WithCancel(context.Background())
	tr := &Traffic{t: t, stop: stop, cycles: make([]atomic.Int64, len(lockers)), latest: make(map[string]*dlock.Lease)}
	for i, locker := range lockers {
		tr.workers.Go(func() {
			for ctx.Err() == nil {
				lease, err := locker.Lock(ctx)
				if err == nil {
					tr.admit(lease)
					time.Sleep(5 * time.Millisecond)
					_ = lease.Unlock() // any outcome is allowed
					tr.cycles[i].Add(1)
				} else if ctx.Err() == nil && !errors.Is(err, dlock.ErrLost) {
					t.Errorf("a waiting call gave up: %v", err)
					return
				}
			}
		})
	}
	t.Cleanup(tr.Stop)
	return tr
}

func (tr *Traffic) admit(lease *dlock.Lease) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if lease.Err() != nil {
		return
	}
	for _, key := range lease.Keys() {
		if previous := tr.latest[key]; previous != nil {
			before, _ := previous.TokenFor(key)
			if token, _ := lease.TokenFor(key); token <= before {
				tr.t.Errorf("%q: token %d follows %d", key, token, before)
			}
			if previous.Err() == nil {
				tr.t.Errorf("%q has two holders", key)
			}
		}
		tr.latest[key] = lease
	}
}

// AwaitProgress returns once every goroutine has been through a whole new cycle.
func (tr *Traffic) AwaitProgress() {
	tr.t.Helper()
	for i := range tr.cycles {
		target := tr.cycles[i].Load() + 2
		testenv.Await(tr.t, "the traffic flows", func() bool { return tr.cycles[i].Load() >= target })
	}
}

// Stop ends the traffic and waits for that.
func (tr *Traffic) Stop() {
	tr.stop()
	tr.workers.Wait()
}

// AwaitRenewal returns once lease has been renewed. It must not be lost first.
func AwaitRenewal(t testing.TB, lease *dlock.Lease) {
	t.Helper()
	validUntil := lease.ValidUntil()
	testenv.Await(t, "the lease is renewed", func() bool { return lease.Err() != nil || lease.ValidUntil().After(validUntil) })
	testenv.OK(t, lease.Err())
}

// WantAfter ends the test unless earlier is over, and next has a higher token.
func WantAfter(t testing.TB, next, earlier *dlock.Lease) {
	t.Helper()
	if earlier.Err() == nil {
		t.Fatal("the lock has two holders")
	}
	if next.Token() <= earlier.Token() {
		t.Fatalf("token %d follows %d", next.Token(), earlier.Token())
	}
}
