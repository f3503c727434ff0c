// Package cronlock runs a scheduled job once across the instances of a service.
//
// A lock alone cannot: a quick job has let go of it before an instance with a
// slower clock gets there. So a [Guard] also keeps a record of each scheduled
// time that has been taken. Packages robfiglock and gocronlock connect it to
// schedulers, and [Lead] keeps one instance at a task that has no end.
package cronlock

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/guard/internal/state"
	"github.com/go-dlock/dlock/internal/trywait"
)

const guard = "cronlock"

// ErrStillRunning means that a run was skipped because an earlier one had not ended.
var ErrStillRunning = errors.New("an earlier run is still going")

// Config holds a Guard's settings. A zero field takes its default.
type Config struct {
	// Wait is how long a run waits for an earlier one to end. The default is a second.
	Wait time.Duration

	// Retention is how long a scheduled time is remembered after it has come.
	// Clocks may differ, and a run be late, by up to half of it. The default is 24 hours.
	Retention time.Duration

	// Namespace sets apart deployments that share a Redis.
	Namespace string
}

// A Guard decides which instance runs a job. It is safe for concurrent use, and needs no closing.
type Guard struct {
	locks *dlock.Client
	taken state.Table
	cfg   Config
}

// NewMemory returns a guard that remembers only what this process has run, for
// tests and single instances. A nil cfg means the defaults.
func NewMemory(locks *dlock.Client, cfg *Config) (*Guard, error) {
	return newGuard(locks, state.NewMemory(), cfg)
}

// NewRedis returns a guard that keeps its records on rdb, which may be a Sentinel
// or Cluster client. locks may be on any backend. A nil cfg means the defaults.
func NewRedis(locks *dlock.Client, rdb redis.UniversalClient, cfg *Config) (*Guard, error) {
	table, err := state.NewRedis(guard, rdb, 5*time.Second)
	if err != nil {
		return nil, err
	}
	return newGuard(locks, table, cfg)
}

func newGuard(locks *dlock.Client, taken state.Table, given *Config) (*Guard, error) {
	cfg := *cmp.Or(given, &Config{})
	cfg.Wait, cfg.Retention = cmp.Or(cfg.Wait, time.Second), cmp.Or(cfg.Retention, 24*time.Hour)
	switch {
	case locks == nil:
		return nil, state.Invalid(guard, "the dlock client is nil")
	case cfg.Wait < 0:
		return nil, state.Invalid(guard, fmt.Sprintf("a wait of %v is negative", cfg.Wait))
	}
	if err := state.CheckDuration(guard, "a retention", cfg.Retention); err != nil {
		return nil, err
	}
	return &Guard{locks, taken, cfg}, nil
}

// Run runs job under the mutex on name, unless another call has taken the same
// scheduled time. Pass the time that the schedule gives, not the clock's.
//
// A time that has been taken is no error. Any other reason not to run is, such
// as [ErrStillRunning] or dlock.ErrUnavailable, and gives the time back, if it
// can, for an instance that comes later. Once job has started, its time stays
// taken even if it fails or its process dies. job's context ends if the lock is lost.
func (g *Guard) Run(ctx context.Context, name string, scheduled time.Time, job func(context.Context) error) (ran bool, err error) {
	if time.Since(scheduled) > g.cfg.Retention/2 {
		return false, state.Invalid(guard, fmt.Sprintf("%v is too long ago to tell whether %q ran then", scheduled, name))
	}
	return g.run(ctx, name, scheduled, 0, job)
}

// OncePer is like Run, for the period that this instance's clock is in. Periods
// are those of [time.Time.Truncate]: days begin at midnight UTC, and weeks on Monday.
func (g *Guard) OncePer(ctx context.Context, name string, period time.Duration, job func(context.Context) error) (ran bool, err error) {
	if err := state.CheckDuration(guard, "a period", period); err != nil {
		return false, err
	}
	return g.run(ctx, name, time.Now().Truncate(period), period, job)
}

// run takes the time before the lock. Otherwise those who come for a time that
// is taken could keep the lock from one who comes for the next.
func (g *Guard) run(ctx context.Context, name string, start time.Time, period time.Duration, job func(context.Context) error) (ran bool, err error) {
	if job == nil {
		return false, state.Invalid(guard, "the job is nil")
	}
	ours := "dlock1 " + rand.Text()
	key := state.Key("cron", g.cfg.Namespace, name, strconv.FormatInt(start.UnixMilli(), 10), strconv.FormatInt(period.Milliseconds(), 10))
	steady := context.WithoutCancel(ctx) // so that giving the time back cannot overtake taking it
	taken, _, err := g.taken.Apply(steady, state.Change{
		Key: key, Ours: ours, OrAbsent: true, Value: ours, TTL: max(time.Until(start.Add(period)), 0) + g.cfg.Retention,
	})
	if err == nil && !taken {
		return false, nil
	}
	if err == nil {
		ran, err = g.runAlone(ctx, name, job)
		if ran {
			return true, err
		}
	}
	_, _, _ = g.taken.Apply(steady, state.Change{Key: key, Ours: ours}) // if it fails, err has reported the missed run
	return false, fmt.Errorf("%s: %q did not run: %w", guard, name, err)
}

func (g *Guard) runAlone(ctx context.Context, name string, job func(context.Context) error) (ran bool, err error) {
	ctx = dlock.WithoutLeases(ctx) // a job that starts itself would overlap itself
	lease, err := trywait.Lock(ctx, g.locks.Mutex(name), g.cfg.Wait, trywait.IfBusy)
	if errors.Is(err, dlock.ErrBusy) && ctx.Err() == nil {
		return false, fmt.Errorf("%w: %w", ErrStillRunning, dlock.ErrBusy)
	} else if err != nil {
		return false, err
	}
	defer func() {
		if lost := lease.Unlock(); errors.Is(lost, dlock.ErrLost) && !errors.Is(err, lost) {
			err = errors.Join(lost, err)
		}
	}()
	return true, job(lease.Context(ctx))
}
