// Package runner decides which instance runs a job, for package cronlock and its adapters.
package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/guard/internal/state"
	"github.com/go-dlock/dlock/internal/lockkey"
)

// Name begins the guard's errors.
const Name = "cronlock"

// Package cronlock exports and documents these.
var (
	ErrStillRunning = errors.New("an earlier run is still going")
	ErrNotStarted   = errors.New("the job could not start")
)

var errShutDown = fmt.Errorf("%w: the guard is shutting down", dlock.ErrClosed)

// A Job is the user's function.
type Job = func(context.Context) error

// A Runner is what a cronlock.Guard is made of. The adapters convert one to the other.
type Runner struct {
	locks           *dlock.Client
	records         state.Table
	wait, retention time.Duration
	namespace       string

	alive context.Context // ends on Shutdown
	stop  context.CancelFunc

	mu    sync.Mutex
	calls int           // under way
	idle  chan struct{} // closed once there are none after Shutdown
}

// New returns a Runner. The caller has checked the arguments.
func New(locks *dlock.Client, records state.Table, wait, retention time.Duration, namespace string) *Runner {
	r := &Runner{locks: locks, records: records, wait: wait, retention: retention, namespace: namespace, idle: make(chan struct{})}
	r.alive, r.stop = context.WithCancel(context.Background())
	return r
}

// Check returns what would keep job from ever running. r may be nil.
func (r *Runner) Check(name string, job Job) error {
	if r == nil || job == nil {
		return state.Invalid(Name, "the guard or the job is nil")
	}
	if err := lockkey.Check(name); err != nil {
		return fmt.Errorf("%s: %.100q cannot name a job's lock: %w", Name, name, err)
	}
	return nil
}

// Run runs job unless another call has taken tick. Without a tick, it is a run by hand.
func (r *Runner) Run(ctx context.Context, name string, tick *Tick, job Job) (ran bool, err error) {
	if err := r.Check(name, job); err != nil {
		return false, err
	}
	if tick != nil && time.Since(tick.Start.Add(tick.Period)) > r.retention/2 {
		return false, state.Invalid(Name, fmt.Sprintf("%v is too long ago to tell whether %q ran then", tick.Start, name))
	}
	err = r.untilShutdown(ctx, func(ctx context.Context) (err error) {
		if tick == nil {
			ran, err = r.runLocked(ctx, name, func() (bool, error) { return true, nil }, job)
		} else {
			ran, err = r.runOnce(ctx, name, r.recordOf(name, *tick), job)
		}
		return err
	})
	if err != nil && !ran {
		return false, fmt.Errorf("%s: %q did not run: %w", Name, name, err)
	}
	return ran, err
}

// runOnce reserves the tick, takes the lock, and only then takes the tick. If
// anything stops it before that, an instance that is watching the reservation runs the job.
func (r *Runner) runOnce(ctx context.Context, name string, record *record, job Job) (ran bool, err error) {
	reserved, err := record.reserve(ctx)
	if reserved {
		ran, err = r.runLocked(ctx, name, func() (bool, error) { return record.take(ctx) }, job)
	}
	if ran || err == nil {
		return ran, err
	}
	if takenElsewhere := record.giveBack(ctx); takenElsewhere {
		return false, nil
	}
	return false, err
}

// runLocked takes the job's locks, and runs it if proceed agrees.
func (r *Runner) runLocked(ctx context.Context, name string, proceed func() (bool, error), job Job) (ran bool, err error) {
	ctx, leases, err := r.lock(ctx, name)
	defer func() {
		for _, lease := range slices.Backward(leases) {
			if lost := lease.Unlock(); ran && errors.Is(lost, dlock.ErrLost) && !errors.Is(err, dlock.ErrLost) {
				err = errors.Join(lost, err)
			}
		}
	}()
	if err == nil {
		ran, err = proceed()
	}
	if !ran {
		return false, err
	}
	err = job(ctx)
	return !errors.Is(err, ErrNotStarted), err
}

// untilShutdown calls fn with a context that also ends on Shutdown, which then waits for it.
func (r *Runner) untilShutdown(ctx context.Context, fn func(context.Context) error) error {
	r.mu.Lock()
	if r.alive.Err() != nil {
		r.mu.Unlock()
		return errShutDown
	}
	r.calls++
	r.mu.Unlock()
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.calls--
		if r.calls == 0 && r.alive.Err() != nil {
			close(r.idle)
		}
	}()

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(r.alive, func() { cancel(errShutDown) })()
	return fn(ctx)
}

// Shutdown refuses new calls, ends the contexts of those under way, and waits for them.
func (r *Runner) Shutdown(ctx context.Context) error {
	r.mu.Lock()
	r.stop()
	calls := r.calls
	r.mu.Unlock()
	if calls == 0 {
		return nil
	}
	select {
	case <-r.idle:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("%s: jobs are still running: %w", Name, ctx.Err())
	}
}
