package renewal

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/go-dlock/dlock/driver"
)

// A Keeper renews one record that is not a lock, and ends the work under it if
// it is lost. dlock.Detach and dlock.WithoutLeases treat it as a lease.
type Keeper struct {
	Renew func() error // for another term; ErrLost ends the renewals
	Lost  func(error)  // called on a goroutine of its own

	outer *Keeper

	mu    sync.Mutex
	clock Clock
	timer *time.Timer
	ended error
	work  map[context.Context]context.CancelCauseFunc
}

// ContextKey is the key of a context's innermost *Keeper.
type ContextKey struct{}

func keeperIn(ctx context.Context) *Keeper {
	k, _ := ctx.Value(ContextKey{}).(*Keeper)
	return k
}

// Covers reports whether ctx is under k.
func (k *Keeper) Covers(ctx context.Context) bool {
	found := keeperIn(ctx)
	for found != nil && found != k {
		found = found.outer
	}
	return found != nil
}

// Attach returns a context, derived from ctx, that ends with each keeper that from is under.
func Attach(ctx, from context.Context) context.Context {
	for k := keeperIn(from); k != nil; k = k.outer {
		ctx = k.Bind(ctx)
	}
	return ctx
}

// Start renews the record from its first term on, until Stop. It returns the
// context for the work.
func (k *Keeper) Start(ctx context.Context, first driver.Term) context.Context {
	k.outer = keeperIn(ctx)
	ctx = k.Bind(context.WithValue(ctx, ContextKey{}, k))
	k.mu.Lock()
	defer k.mu.Unlock()
	renewAt, _ := k.clock.Extend(first)
	k.timer = time.AfterFunc(time.Until(renewAt), k.renew)
	return ctx
}

// Bind returns a context, derived from ctx, that ends with k.
func (k *Keeper) Bind(ctx context.Context) context.Context {
	ctx, cancel := context.WithCancelCause(ctx)
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.ended != nil {
		cancel(k.ended)
		return ctx
	}
	if k.work == nil {
		k.work = make(map[context.Context]context.CancelCauseFunc)
	}
	k.work[ctx] = cancel
	return ctx
}

// Err returns why the keeper has ended, or nil. It reads the clock itself.
func (k *Keeper) Err() error {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.checkClock()
	return k.ended
}

// Stop ends the renewals, and the work with the given cause, unless a loss has.
func (k *Keeper) Stop(cause error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.checkClock()
	k.end(cause)
}

// renew sets the timer again before it calls the store, so that no loss depends
// on a call returning.
func (k *Keeper) renew() {
	k.mu.Lock()
	term := driver.Term{Start: time.Now(), Length: k.clock.Length}
	k.checkClock()
	maps.DeleteFunc(k.work, func(work context.Context, _ context.CancelCauseFunc) bool { return work.Err() != nil }) // long work may start many
	live := k.ended == nil
	if live {
		k.timer.Reset(time.Until(k.clock.RetryAt(term.Start)))
	}
	k.mu.Unlock()
	if live {
		k.renewed(term, k.Renew())
	}
}

func (k *Keeper) renewed(term driver.Term, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.checkClock() // a late success must not revive a term that ran out
	switch {
	case k.ended != nil:
	case errors.Is(err, driver.ErrLost):
		k.lose(err)
	case err != nil:
		k.clock.Failure = err
	default:
		if renewAt, extended := k.clock.Extend(term); extended {
			k.timer.Reset(time.Until(renewAt))
		}
	}
}

func (k *Keeper) checkClock() {
	if err := k.clock.Loss(time.Now()); err != nil && k.ended == nil {
		k.lose(err)
	}
}

func (k *Keeper) lose(cause error) {
	k.end(cause)
	go k.Lost(cause)
}

func (k *Keeper) end(cause error) {
	if k.ended != nil {
		return
	}
	k.ended = cause
	k.timer.Stop()
	for _, cancel := range k.work {
		cancel(cause)
	}
	k.work = nil
}
