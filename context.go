package dlock

import (
	"context"
	"slices"

	"github.com/go-dlock/dlock/internal/renewal"
)

// Context returns a context for the work done under the lease. It derives from
// parent, lets nested calls re-enter the lock, and ends when the lease does,
// with [Lease.Err] as its [context.Cause].
func (l *Lease) Context(parent context.Context) context.Context {
	work := &workContext{ownership: ownership{lease: l, outer: ownershipIn(parent)}}
	work.Context, work.cancel = context.WithCancelCause(parent)

	c := l.locker.client
	c.mu.Lock()
	defer c.mu.Unlock()
	if l.err != nil {
		work.cancel(l.err)
		return work
	}
	if len(l.work) == cap(l.work) { // a long lease may serve many short requests
		l.work = slices.DeleteFunc(l.work, func(w *workContext) bool { return w.Err() != nil })
		l.work = slices.Grow(l.work, len(l.work))
	}
	l.work = append(l.work, work)
	return work
}

type workContext struct {
	context.Context
	cancel context.CancelCauseFunc
	ownership
}

func (w *workContext) Value(key any) any {
	if key == (ownershipKey{}) {
		return &w.ownership
	}
	return w.Context.Value(key)
}

// FromContext returns the innermost lease on key that ctx carries and that has
// not been unlocked. It may have been lost: see [Lease.Err].
func FromContext(ctx context.Context, key string) (*Lease, bool) {
	for o := ownershipIn(ctx); o != nil; o = o.outer {
		if o.lease.shareOf(key) != nil && !o.lease.isUnlocked() {
			return o.lease, true
		}
	}
	return nil, false
}

// WithoutLeases returns a context that carries none of ctx's leases, so that
// work started from it queues for a lock like any other caller. It still ends
// with ctx; for work that outlives the lock, add [context.WithoutCancel].
func WithoutLeases(ctx context.Context) context.Context {
	return leaseless{ctx}
}

// Detach returns a context with ctx's values and leases, but not its deadline or
// cancellation, for work that must finish even if its caller leaves. Unlike one
// from [context.WithoutCancel], it still ends when any of those leases does.
func Detach(ctx context.Context) (context.Context, context.CancelFunc) {
	detached, cancel := context.WithCancel(context.WithoutCancel(ctx))
	return renewal.Attach(ownershipIn(ctx).attach(detached), ctx), cancel
}

func (o *ownership) attach(ctx context.Context) context.Context {
	if o == nil {
		return ctx
	}
	return o.lease.Context(o.outer.attach(ctx))
}

type leaseless struct{ context.Context }

func (c leaseless) Value(key any) any {
	if key == (ownershipKey{}) || key == (renewal.ContextKey{}) || key == ginMarker {
		return nil
	}
	return c.Context.Value(key)
}

// ownership is the list of leases in a context, innermost first.
type ownership struct {
	lease *Lease
	outer *ownership
}

type ownershipKey struct{}

func ownershipIn(ctx context.Context) *ownership {
	o, _ := ctx.Value(ownershipKey{}).(*ownership)
	return o
}

// nearest returns the share in key of c's innermost lease that is not unlocked.
// The caller holds c.mu.
func (o *ownership) nearest(c *Client, key string) *share {
	for ; o != nil; o = o.outer {
		if o.lease.locker.client != c || o.lease.unlocked {
			continue
		}
		if s := o.lease.shareOf(key); s != nil {
			return s
		}
	}
	return nil
}

// ginMarker is the key under which dlockgin stores a ginRequest in the
// *gin.Context, whose Value finds only string keys. That object is pooled and
// may by now serve another request, so the marker refuses and never grants.
const ginMarker = "github.com/go-dlock/dlock.request"

// A ginRequest returns the context of a request that holds a lock, and whether
// ctx comes from a copy of its *gin.Context.
type ginRequest = func(ctx context.Context) (request context.Context, copied bool)

// An enclosing is what an acquisition's context says about the leases around it.
type enclosing struct {
	carried   *ownership
	behindGin *ownership // the request's leases, if the context is a *gin.Context
}

func enclosingOf(ctx context.Context) enclosing {
	carried := ownershipIn(ctx)
	ask, isGin := ctx.Value(ginMarker).(ginRequest)
	if !isGin {
		return enclosing{carried: carried}
	}
	request, copied := ask(ctx)
	if copied { // it is meant for a goroutine, which must wait its turn even if Gin falls back to the request's context
		return enclosing{carried: carried.without(ownershipIn(request))}
	}
	return enclosing{carried, ownershipIn(request)}
}

// without returns the leases of o that are not among others.
func (o *ownership) without(others *ownership) *ownership {
	if o == nil {
		return nil
	}
	for other := others; other != nil; other = other.outer {
		if other.lease == o.lease {
			return o.outer.without(others)
		}
	}
	return &ownership{o.lease, o.outer.without(others)}
}
