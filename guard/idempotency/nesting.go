package idempotency

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"

	"github.com/go-dlock/dlock"
)

// A run is one call of the work for a key. Its context carries it, so that a call
// of Do from inside finds the record that it is already under.
type run struct {
	*running
	hasNested atomic.Bool
}

type runKey struct {
	store *Store
	id    string
}

func (r *running) run(ctx context.Context, work func(context.Context) ([]byte, error)) ([]byte, error) {
	ctx, end := context.WithCancelCause(context.WithValue(ctx, r.key, &run{running: r}))
	defer end(dlock.ErrReleased)
	return work(ctx)
}

// nest runs work as a part of outer, for a call that has joined it.
func (outer *run) nest(ctx context.Context, work func(context.Context) ([]byte, error)) ([]byte, error) {
	if err := cmp.Or(outer.keeper.Err(), ctx.Err()); err != nil {
		return nil, fmt.Errorf("%s: %w", guard, err)
	}
	if outer.hasNested.Swap(true) {
		return nil, ErrInFlight
	}
	defer outer.hasNested.Store(false)
	return outer.run(outer.keeper.Bind(ctx), work)
}
