package runner

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/guard/internal/state"
	"github.com/go-dlock/dlock/internal/lockkey"
	"github.com/go-dlock/dlock/internal/trywait"
)

// namespaceLabel tells another deployment that a lock is not its own job's.
const namespaceLabel = "namespace"

// Key returns the key of the mutex that keeps the named job from overlapping itself.
func (r *Runner) Key(name string) string {
	if key := name + "@" + r.namespace; lockkey.Check(key) == nil {
		return key
	}
	return "job@" + state.Digest(r.namespace, name) // it would be too long
}

// lock returns the job's context, and the leases to unlock even after an error.
//
// It also takes the bare name, which is all that earlier releases lock, unless
// the job of another namespace keeps that for over a second. Jobs that were
// written for those releases look for their lease under it.
func (r *Runner) lock(ctx context.Context, name string) (_ context.Context, leases []*dlock.Lease, _ error) {
	ctx = dlock.WithoutLeases(ctx) // a job that starts itself would overlap itself
	isAnothers := func(busy error) bool {
		namespace, labelled := dlock.HolderOf(busy).Labels[namespaceLabel]
		return labelled && namespace != r.namespace
	}
	label, began := dlock.WithLabels(map[string]string{namespaceLabel: r.namespace}), time.Now()
	for _, key := range []string{r.Key(name), name} {
		mutex, left := r.locks.Mutex(key, label), r.wait-time.Since(began)
		lease, err := mutex.TryLock(ctx)
		if trywait.IfBusy(err) && left > 0 {
			if key == name && isAnothers(err) {
				left = min(left, time.Second)
			}
			lease, err = trywait.Lock(ctx, mutex, left, trywait.IfBusy)
		}
		switch {
		case err == nil:
			ctx, leases = lease.Context(ctx), append(leases, lease)
		case !errors.Is(err, dlock.ErrBusy) || ctx.Err() != nil:
			return ctx, leases, err
		case key != name || !isAnothers(err):
			return ctx, leases, fmt.Errorf("%w: %w", ErrStillRunning, err)
		}
	}
	return ctx, leases, nil
}
