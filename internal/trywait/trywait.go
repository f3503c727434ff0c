// Package trywait takes a lock by trying first, and waiting only if that shows
// it to be worth while. Lock alone would wait out a wrong address or an outage,
// and a short wait would also limit how long the store may take to answer.
package trywait

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-dlock/dlock"
)

// TimeToAnswer is how long a store must be silent before that says anything about it.
const TimeToAnswer = time.Second

// IfBusy is the usual reason to wait.
func IfBusy(tried error) bool { return errors.Is(tried, dlock.ErrBusy) }

// Lock tries locker. If that fails and shouldWait accepts the error, it waits
// for at most timeout or, if that is 0, for as long as ctx lives.
func Lock(ctx context.Context, locker *dlock.Locker, timeout time.Duration, shouldWait func(tried error) bool) (*dlock.Lease, error) {
	return Take(ctx, locker.TryLock, locker.Lock, timeout, shouldWait)
}

// Take is [Lock] for a lease or a ticket.
func Take[T *dlock.Lease | dlock.Ticket](ctx context.Context, try, wait func(context.Context) (T, error), timeout time.Duration, shouldWait func(tried error) bool) (none T, _ error) {
	lease, tried := try(ctx)
	if tried == nil || !shouldWait(tried) {
		return lease, tried
	}
	waiting, began := ctx, time.Now()
	if timeout > 0 {
		var cancel context.CancelFunc
		waiting, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	lease, err := wait(waiting)
	switch tooShortToTell := errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, dlock.ErrBusy) && time.Since(began) < TimeToAnswer; {
	case tooShortToTell && ctx.Err() != nil:
		return none, fmt.Errorf("%w: %w", tried, ctx.Err())
	case tooShortToTell:
		return none, tried
	default:
		return lease, err
	}
}
