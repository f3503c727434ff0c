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
	"database/sql"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/guard/cronlock/internal/runner"
	"github.com/go-dlock/dlock/guard/internal/state"
)

const guard = runner.Name

var (
	// ErrStillRunning means that a run was skipped because an earlier one had not ended.
	ErrStillRunning = runner.ErrStillRunning

	// ErrNotStarted is for a job to return, wrapped or not, if it has done
	// nothing. Its time is then left to an instance that comes later.
	ErrNotStarted = runner.ErrNotStarted
)

// Config holds a Guard's settings. A zero field takes its default.
type Config struct {
	// Wait is how long each instance waits for an earlier run to end. The default is a second.
	Wait time.Duration

	// Retention is how long a scheduled time is remembered after it has come.
	// Clocks may differ, and a run be late, by up to half of it. The default is 24 hours.
	Retention time.Duration

	// Namespace sets apart deployments that share a store. See [Guard.Key].
	Namespace string

	// NoCreate keeps [NewSQL]'s guard from creating its table. See dlocksql.Schema.
	NoCreate bool
}

// A Guard decides which instance runs a job. It is safe for concurrent use, and needs no closing.
type Guard runner.Runner

func (g *Guard) runner() *runner.Runner { return (*runner.Runner)(g) }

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

// NewSQL returns a guard that keeps its records in db, which is PostgreSQL, MySQL,
// MariaDB or SQLite. locks may be on any backend. A nil cfg means the defaults. The
// table dlock_records is created on first use, and pruned in the background.
func NewSQL(locks *dlock.Client, db *sql.DB, cfg *Config) (*Guard, error) {
	table, err := state.NewSQL(guard, db, cmp.Or(cfg, &Config{}).NoCreate, 5*time.Second)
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
	return (*Guard)(runner.New(locks, taken, cfg.Wait, cfg.Retention, cfg.Namespace)), nil
}

// Run runs job under its lock, unless another call has taken the same scheduled
// time. Pass the time that the schedule gives, not the clock's.
//
// A time that has been taken is no error. Any other reason not to run is, such
// as [ErrStillRunning] or dlock.ErrUnavailable, and leaves the time to the other
// instances. Once job has started, its time stays taken even if it fails or its
// process dies. job's context ends if the lock is lost, and on [Guard.Shutdown].
func (g *Guard) Run(ctx context.Context, name string, scheduled time.Time, job func(context.Context) error) (ran bool, err error) {
	return g.runner().Run(ctx, name, &runner.Tick{Start: scheduled}, job)
}

// OncePer is like Run, for the period that this instance's clock is in. Periods
// are those of [time.Time.Truncate]: days begin at midnight UTC, and weeks on Monday.
func (g *Guard) OncePer(ctx context.Context, name string, period time.Duration, job func(context.Context) error) (ran bool, err error) {
	if err := state.CheckDuration(guard, "a period", period); err != nil {
		return false, err
	}
	return g.runner().Run(ctx, name, &runner.Tick{Start: time.Now().Truncate(period), Period: period}, job)
}

// RunNow runs job by hand: under its lock, as Run does, but without taking a scheduled time.
func (g *Guard) RunNow(ctx context.Context, name string, job func(context.Context) error) error {
	_, err := g.runner().Run(ctx, name, nil, job)
	return err
}

// Key returns the key of the named job's mutex, by which the job finds its lease
// in its context: "name@namespace". A job also holds the mutex on its bare name,
// unless the job of another namespace keeps that for over a second.
func (g *Guard) Key(name string) string { return g.runner().Key(name) }

// Shutdown ends the contexts of the jobs that are running, and waits for them
// until ctx ends. Later runs fail with dlock.ErrClosed, and leave their times to
// the other instances. Stop the scheduler first, and shut the dlock client down last.
func (g *Guard) Shutdown(ctx context.Context) error { return g.runner().Shutdown(ctx) }
