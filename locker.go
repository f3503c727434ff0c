package dlock

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/internal/lockkey"
)

// A Locker describes a lock. It is immutable, cheap to make, safe for
// concurrent use, and does no I/O until it is used.
//
// A key is any case-sensitive string of 1 to 1,024 bytes that does not start
// with "dlock:". Callers are served in order of arrival, except on a Redlock,
// which has no queue: its waiters try again at random, and one can starve.
// [WithLocalHandoff] lets a client's own callers go first for a while.
type Locker struct {
	client *Client
	keys   []string // sorted and distinct
	mode   driver.Mode
	limit  int
	settings
	invalid error       // reported by every use
	source  claimSource // nil unless it issues or resumes a ticket
}

// A claimSource stands between a Locker and the backend.
type claimSource interface {
	claim(*hold, driver.Request) (driver.Claim, error)

	// mayEnter reports whether to re-enter a hold that the context carries. Client.mu is held.
	mayEnter(*hold) (bool, error)
}

// claim returns the claim for h. nested may be nil.
func (l *Locker) claim(h *hold, wait bool, nested *nestedWait) (driver.Claim, error) {
	switch {
	case l.source != nil:
		return l.source.claim(h, l.request(h.key, wait, nested))
	case l.handoff > 0 && l.mode != driver.Counted:
		return &turn{locker: l, key: h.key, wait: wait, nested: nested}, nil
	default:
		return l.client.backend.Claim(l.request(h.key, wait, nested))
	}
}

func (l *Locker) request(key string, wait bool, nested *nestedWait) driver.Request {
	req := driver.Request{
		Key:        key,
		Mode:       l.mode,
		Limit:      l.limit,
		Wait:       wait,
		MaxWaiters: l.maxWaiters,
		TTL:        l.ttl,
		Identity:   l.identity,
		Labels:     l.labels,
		Recheck:    l.client.onRecheck,
		Logger:     l.client.log,
	}
	if nested != nil {
		req.Nesting = &nested.Nesting
	}
	return req
}

// Mutex returns a lock that one holder has at a time.
func (c *Client) Mutex(key string, opts ...Option) *Locker {
	return c.newLocker([]string{key}, driver.Exclusive, 0, opts)
}

// Semaphore returns a lock that up to limit holders have at a time. Using a key
// while others use it with another limit, or as a mutex, is [ErrConflict].
func (c *Client) Semaphore(key string, limit int, opts ...Option) *Locker {
	return c.newLocker([]string{key}, driver.Counted, limit, opts)
}

// Multi returns a lock on all of keys, each held as by [Client.Mutex]. It takes
// them in sorted order, so that two calls cannot deadlock each other, and gives
// them all back if it cannot have one. Losing one key loses the lease.
func (c *Client) Multi(keys []string, opts ...Option) *Locker {
	return c.newLocker(slices.Compact(slices.Sorted(slices.Values(keys))), driver.Exclusive, 0, opts)
}

// An RWMutex is a lock for many readers or one writer. A waiting writer holds
// back the readers that come after it, except on a Redlock.
type RWMutex struct {
	reader, writer *Locker
}

// RWMutex returns the read/write lock on key.
func (c *Client) RWMutex(key string, opts ...Option) *RWMutex {
	writer := c.Mutex(key, opts...)
	reader := *writer
	reader.mode = driver.Shared
	return &RWMutex{reader: &reader, writer: writer}
}

// Reader returns the shared side of the lock.
func (rw *RWMutex) Reader() *Locker { return rw.reader }

// Writer returns the exclusive side: the same lock as [Client.Mutex] on the key.
func (rw *RWMutex) Writer() *Locker { return rw.writer }

func (c *Client) newLocker(keys []string, mode driver.Mode, limit int, opts []Option) *Locker {
	l := &Locker{client: c, keys: keys, mode: mode, limit: limit, settings: settings{ttl: c.ttl, identity: c.identity}}
	l.invalid = l.configure(opts)
	return l
}

func (l *Locker) configure(opts []Option) error {
	if len(l.keys) == 0 {
		return lockError("", fmt.Errorf("%w: there are no keys", ErrInvalid))
	}
	for _, key := range l.keys {
		if err := lockkey.Check(key); err != nil {
			return lockError(key, err)
		}
	}
	if l.mode == driver.Counted && l.limit < 1 {
		return lockError(l.soleKey(), fmt.Errorf("%w: a semaphore's limit of %d is under 1", ErrInvalid, l.limit))
	}
	for _, opt := range opts {
		if opt == nil {
			return lockError(l.soleKey(), fmt.Errorf("%w: an option is nil", ErrInvalid))
		}
		if err := opt(&l.settings); err != nil {
			return lockError(l.soleKey(), err)
		}
	}
	return nil
}

// soleKey is the key to name in an error about the lock as a whole, or "" if it has several.
func (l *Locker) soleKey() string { return soleKey(l.keys) }

func soleKey(keys []string) string {
	if len(keys) != 1 {
		return ""
	}
	return keys[0]
}

// Lock waits for the lock and returns its lease, which the caller must unlock.
// ctx bounds the wait and nothing else.
//
// Lock rides out passing faults of the store. If ctx ends first, the error
// matches ctx's error, and also [ErrBusy] or [ErrUnavailable], whichever was
// last true. A failed call leaves nothing behind.
func (l *Locker) Lock(ctx context.Context) (*Lease, error) {
	return l.acquire(ctx, true)
}

// TryLock is like Lock, but fails with [ErrBusy] rather than wait for a holder,
// and with [ErrUnavailable] rather than wait out an outage. It never overtakes
// a caller that is waiting, except on a Redlock or by [WithLocalHandoff].
func (l *Locker) TryLock(ctx context.Context) (*Lease, error) {
	return l.acquire(ctx, false)
}

// Do waits for the lock as Lock does, and holds it until fn returns, panics or
// exits its goroutine, even if ctx ends. fn's context derives from ctx, carries
// the lease, and ends if the lease is lost.
//
// Do returns fn's error, joined with [ErrLost] if the lease was lost. fn may
// itself return a nested lock's ErrBusy, so to know whether it ran, have it
// record that it started.
func (l *Locker) Do(ctx context.Context, fn func(context.Context) error) error {
	return l.run(ctx, true, fn)
}

// TryDo is like Do, but takes the lock as TryLock does.
func (l *Locker) TryDo(ctx context.Context, fn func(context.Context) error) error {
	return l.run(ctx, false, fn)
}

func (l *Locker) run(ctx context.Context, wait bool, fn func(context.Context) error) (err error) {
	if fn == nil {
		return lockError(l.soleKey(), fmt.Errorf("%w: the function is nil", ErrInvalid))
	}
	lease, err := l.acquire(ctx, wait)
	if err != nil {
		return err
	}
	defer func() {
		// An unconfirmed release is no failure: the work was protected, and a
		// caller that saw an error would do it again.
		if lost := lease.Unlock(); errors.Is(lost, ErrLost) {
			err = joinLoss(lost, err)
		}
	}()
	return fn(lease.Context(ctx))
}

func joinLoss(lost, workErr error) error {
	switch {
	case workErr == nil:
		return lost
	case errors.Is(workErr, lost): // fn passed on context.Cause
		return workErr
	default:
		return errors.Join(lost, workErr)
	}
}
