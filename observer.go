package dlock

import (
	"context"
	"errors"
	"time"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/internal/renewal"
)

// An Observer is told of every call for a lock, unless its context has already
// ended. Packages dlockprom and dlockotel have ones for metrics and traces.
//
// It and its Trace are called on many goroutines, some of which renew leases, so
// they must be safe for that and must not block.
type Observer interface {
	// Observe is called with the caller's context, before the call starts to wait.
	Observe(ctx context.Context, call Call) Trace
}

// A Call describes one use of a [Locker]. Observers must not change what it refers to.
type Call struct {
	Kind   string // "mutex", "read", "semaphore" or "multi"
	Keys   []string
	Labels map[string]string
	Try    bool // it is TryLock or TryDo
}

// A Trace follows one call. Either function may be nil.
type Trace struct {
	// Waited is called once, when the wait is over. The outcome is "acquired",
	// "busy", "timeout", "cancelled", "unavailable", "deadlock", "conflict",
	// "lost" (a lease around it was), "closed" or "invalid".
	Waited func(Result)

	// Held is called once after "acquired": when the lease has been unlocked,
	// or as soon as it is lost. The outcome is "released" or the cause of the
	// loss: "revoked", "max_hold", "expired" (renewals failed), "vanished" (the
	// store forgot it) or "closed".
	Held func(Result)
}

// A Result is how a wait or a hold ended. Later releases may add outcomes.
type Result struct {
	Outcome string
	Took    time.Duration
	Err     error // nil if it is "acquired" or "released"
}

// An observation is the observers' interest in a lease that is held.
type observation struct {
	traces []Trace
	since  time.Time
}

func (l *Locker) acquireObserved(ctx context.Context, wait bool) (*Lease, error) {
	c, began := l.client, time.Now()
	call := Call{Kind: l.kind(), Keys: l.keys, Labels: l.labels, Try: !wait}
	traces := make([]Trace, len(c.observers))
	for i, o := range c.observers {
		traces[i] = o.Observe(ctx, call)
	}
	lease, err := l.obtain(ctx, wait)
	now := time.Now()
	result := Result{Outcome: waitOutcome(ctx, err), Took: now.Sub(began), Err: err}
	for _, t := range traces {
		if t.Waited != nil {
			t.Waited(result)
		}
	}
	if err != nil {
		return nil, err
	}

	c.mu.Lock()
	defer c.unlockAndReport()
	lease.observation = (&observation{traces, now})
	if lease.err != nil {
		lease.endObservation(lease.err)
	}
	return lease, nil
}

// endObservation has the observers told once Client.mu is free. loss may be nil.
func (l *Lease) endObservation(loss *Error) {
	o, c := l.observation, l.locker.client
	if o == nil {
		return
	}
	l.observation = nil
	result := Result{Outcome: "released", Took: max(0, l.endedAt.Sub(o.since))}
	if loss != nil {
		result.Outcome, result.Err = lossOutcome(loss), loss
	}
	for _, t := range o.traces {
		if t.Held != nil {
			c.later(func() { t.Held(result) })
		}
	}
}

// observeUnlock follows the release, which may have found the lock gone.
func (l *Lease) observeUnlock() {
	c := l.locker.client
	c.mu.Lock()
	defer c.unlockAndReport()
	if l.unlockErr != nil && errors.Is(l.unlockErr, ErrLost) {
		l.endObservation(l.unlockErr)
	} else {
		l.endObservation(nil)
	}
}

func (l *Locker) kind() string {
	switch {
	case l.mode == driver.Shared:
		return "read"
	case l.mode == driver.Counted:
		return "semaphore"
	case len(l.keys) > 1:
		return "multi"
	default:
		return "mutex"
	}
}

func waitOutcome(ctx context.Context, err error) string {
	switch {
	case err == nil:
		return "acquired"
	case errors.Is(err, ErrDeadlock):
		return "deadlock"
	case errors.Is(err, ErrLost), errors.Is(err, context.Canceled) && errors.Is(context.Cause(ctx), ErrLost):
		return "lost"
	case errors.Is(err, ErrClosed):
		return "closed"
	case errors.Is(err, context.Canceled):
		return "cancelled"
	case errors.Is(err, ErrUnavailable):
		return "unavailable"
	case errors.Is(err, context.DeadlineExceeded):
		return "timeout"
	case errors.Is(err, ErrBusy):
		return "busy"
	case errors.Is(err, ErrConflict):
		return "conflict"
	default:
		return "invalid"
	}
}

func lossOutcome(err error) string {
	switch {
	case errors.Is(err, ErrRevoked):
		return "revoked"
	case errors.Is(err, errMaxHold):
		return "max_hold"
	case errors.Is(err, renewal.ErrUnrenewed):
		return "expired"
	case errors.Is(err, ErrClosed):
		return "closed"
	default:
		return "vanished"
	}
}
