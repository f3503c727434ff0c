package idempotency_test

import (
	"context"
	"errors"
	"testing"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/guard/idempotency"
	"github.com/go-dlock/dlock/guard/internal/statetest"
	"github.com/go-dlock/dlock/internal/testenv"
)

// nest returns once a nested call's work has started. That work returns when proceed is closed.
func (r *rig) nest(ctx context.Context, proceed <-chan struct{}) (work context.Context, result <-chan error) {
	started, done := make(chan context.Context, 1), make(chan error, 1)
	go func() {
		_, _, err := r.store.Do(context.WithoutCancel(ctx), r.request, func(ctx context.Context) ([]byte, error) {
			started <- ctx
			<-proceed
			return []byte("inner"), nil
		})
		done <- err
	}()
	return testenv.Receive(r, started), done
}

func (r *rig) mustNotRun(context.Context) ([]byte, error) {
	r.Error("the work ran")
	return nil, nil
}

func TestNestedCallKeepsRepeatsOutUntilItEnds(t *testing.T) {
	r, proceed, refused := newRig(t, nil, idempotency.Config{}), make(chan struct{}), errors.New("refused")
	var nested <-chan error
	testenv.Is(t, r.do(func(ctx context.Context) ([]byte, error) {
		_, nested = r.nest(ctx, proceed)
		for _, second := range []context.Context{ctx, dlock.WithoutLeases(ctx)} {
			_, _, err := r.store.Do(second, r.request, r.mustNotRun)
			testenv.Is(t, err, idempotency.ErrInFlight)
		}
		return nil, refused
	}), refused)
	r.wantRefusal(idempotency.ErrInFlight)
	close(proceed)
	testenv.OK(t, testenv.Receive(t, nested))
	r.wantRun("")
}

func TestLossReachesNestedAndDetachedWork(t *testing.T) {
	link, proceed := statetest.NewLink(t), make(chan struct{})
	r := newRig(t, link.Direct, idempotency.Config{})
	testenv.Is(t, r.do(func(ctx context.Context) ([]byte, error) {
		detached, cancel := dlock.Detach(ctx)
		defer cancel()
		inner, nested := r.nest(ctx, proceed)
		testenv.OK(t, link.Direct.FlushAll(ctx).Err())
		for _, work := range []context.Context{ctx, detached, inner} {
			testenv.Receive(t, work.Done())
			testenv.Is(t, context.Cause(work), dlock.ErrLost)
		}
		close(proceed)
		testenv.OK(t, testenv.Receive(t, nested))
		_, _, err := r.store.Do(context.WithoutCancel(ctx), r.request, r.mustNotRun)
		testenv.Is(t, err, dlock.ErrLost)
		return []byte("outer"), nil
	}), dlock.ErrLost)
	r.wantReplay("outer")
}
