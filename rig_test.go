package dlock_test

import (
	"context"
	"testing"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/fakeclock"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/memtest"
)

const ttl = 10 * time.Second

// A rig is two clients of one store, on a fake clock. A goroutine that outlives
// the test fails it.
type rig struct {
	*testing.T
	store  *memtest.Store
	client *dlock.Client // its calls can be disturbed
	rival  *dlock.Client // its calls cannot
	log    testenv.Transcript
}

func run(t *testing.T, test func(*rig)) {
	t.Helper()
	fakeclock.Test(t, func(t *testing.T) {
		r := &rig{T: t, store: memtest.NewStore()}
		r.client = locktest.NewClient(t, r.store, dlock.Config{Logger: r.log.Logger()})
		r.rival = locktest.NewClient(t, r.store.Memory, dlock.Config{})
		test(r)
	})
}

// hold takes locker, and returns its lease and work context.
func (r *rig) hold(ctx context.Context, locker *dlock.Locker) (*dlock.Lease, context.Context) {
	r.Helper()
	lease, err := locker.TryLock(ctx)
	testenv.OK(r, err)
	return lease, lease.Context(ctx)
}

// enqueue returns a call to locker that has to wait.
func (r *rig) enqueue(ctx context.Context, locker *dlock.Locker) *locktest.Waiter {
	r.Helper()
	w := locktest.Wait(ctx, locker)
	fakeclock.Wait()
	w.WantWaiting(r)
	return w
}

// hang is the detour that gets no answer until the test ends.
func (r *rig) hang(string, func() error) error {
	<-r.Context().Done()
	return context.Canceled
}

// pass lets d go by, and whatever falls due at its end happen.
func pass(d time.Duration) {
	time.Sleep(d)
	fakeclock.Wait()
}

func noWork(context.Context) error { return nil }
