// Package locktest has the steps that tests of locks share.
package locktest

import (
	"context"
	"log/slog"
	"sync/atomic"
	"testing"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/internal/testenv"
)

// NewClient returns a client for the length of the test. Unless cfg has a
// logger, it logs nothing.
func NewClient(t testing.TB, backend driver.Backend, cfg dlock.Config) *dlock.Client {
	t.Helper()
	if cfg.Logger == nil {
		cfg.Logger = slog.New(slog.DiscardHandler)
	}
	client, err := dlock.New(backend, &cfg)
	testenv.OK(t, err)
	t.Cleanup(func() { testenv.OK(t, client.Close()) })
	return client
}

// Take returns a lease on a lock that must be free.
func Take(t testing.TB, locker *dlock.Locker) *dlock.Lease {
	t.Helper()
	lease, err := locker.TryLock(t.Context())
	testenv.OK(t, err)
	return lease
}

// TakeTicket returns a ticket for a lock that must be free.
func TakeTicket(t testing.TB, locker *dlock.Locker) dlock.Ticket {
	t.Helper()
	ticket, err := locker.TryTicket(t.Context())
	testenv.OK(t, err)
	return ticket
}

// Resume returns a lease on a ticket that must be live.
func Resume(t testing.TB, client *dlock.Client, ticket dlock.Ticket) *dlock.Lease {
	t.Helper()
	lease, err := client.Resume(t.Context(), ticket)
	testenv.OK(t, err)
	return lease
}

// WantBusy ends the test unless locker cannot be had at once.
func WantBusy(t testing.TB, locker *dlock.Locker) {
	t.Helper()
	_, err := locker.TryLock(t.Context())
	testenv.Is(t, err, dlock.ErrBusy)
}

// WantFree ends the test unless locker can be had at once.
func WantFree(t testing.TB, locker *dlock.Locker) {
	t.Helper()
	testenv.OK(t, Take(t, locker).Unlock())
}

// Inspect returns who holds key and who waits.
func Inspect(t testing.TB, client *dlock.Client, key string) dlock.LockInfo {
	t.Helper()
	lock, err := client.Inspect(t.Context(), key)
	testenv.OK(t, err)
	return lock
}

// Revoke revokes the first holder of key, and returns its id.
func Revoke(t testing.TB, client *dlock.Client, key string) string {
	t.Helper()
	holders := Inspect(t, client, key).Holders
	if len(holders) == 0 {
		t.Fatalf("nobody holds %q", key)
	}
	testenv.OK(t, client.Revoke(t.Context(), key, holders[0].ID))
	return holders[0].ID
}

// A Waiter is a call to Lock in the background.
type Waiter struct {
	Cancel context.CancelFunc

	done  chan struct{}
	lease *dlock.Lease
	err   error
}

// Wait starts locker.Lock(ctx).
func Wait(ctx context.Context, locker *dlock.Locker) *Waiter {
	ctx, cancel := context.WithCancel(ctx)
	w := &Waiter{Cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(w.done)
		defer cancel()
		w.lease, w.err = locker.Lock(ctx)
	}()
	return w
}

// Lease waits for the call, which must succeed.
func (w *Waiter) Lease(t testing.TB) *dlock.Lease {
	t.Helper()
	testenv.OK(t, w.Err(t))
	return w.lease
}

// Err waits for the call and returns its error.
func (w *Waiter) Err(t testing.TB) error {
	t.Helper()
	testenv.Receive(t, w.done)
	return w.err
}

// WantWaiting ends the test if the call has returned.
func (w *Waiter) WantWaiting(t testing.TB) {
	t.Helper()
	select {
	case <-w.done:
		t.Fatalf("Lock returned with error %v, but should still wait", w.err)
	default:
	}
}

// A Room counts the goroutines inside a critical section.
type Room struct {
	Capacity int32
	inside   atomic.Int32
}

// Enter fails the test if the room is full.
func (r *Room) Enter(t testing.TB) (leave func()) {
	if n := r.inside.Add(1); n > r.Capacity {
		t.Errorf("%d holders are inside a lock for %d", n, r.Capacity)
	}
	return func() { r.inside.Add(-1) }
}
