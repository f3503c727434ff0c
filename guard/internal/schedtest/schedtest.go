// Package schedtest is the suite that each adapter of package cronlock passes,
// with its real scheduler on a fake clock.
package schedtest

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/dlockmem"
	"github.com/go-dlock/dlock/guard/cronlock"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/fakeclock"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/memtest"
)

// An Instance is one scheduler with one job.
type Instance struct {
	Guard   *cronlock.Guard
	Spec    string
	Lag     time.Duration // of each run, as on a clock that is behind
	Job     func(context.Context) error
	OnError func(name string, err error)
}

// NewGuard returns a guard for instances to share.
func NewGuard(t *testing.T) *cronlock.Guard { return guardOn(t, dlockmem.New()) }

func guardOn(t *testing.T, backend driver.Backend) *cronlock.Guard {
	guard, err := cronlock.NewMemory(locktest.NewClient(t, backend, dlock.Config{}), nil)
	testenv.OK(t, err)
	return guard
}

// Run tests start, which runs an instance until the test ends. Each of specs means every minute.
func Run(t *testing.T, start func(*testing.T, Instance), specs ...string) {
	for _, spec := range specs {
		for name, test := range map[string]func(*testing.T, func(Instance)){"quick job": quickJob, "long job": longJob, "outage": outage} {
			t.Run(spec+"/"+name, func(t *testing.T) {
				fakeclock.Test(t, func(t *testing.T) {
					test(t, func(in Instance) {
						in.Spec = spec
						start(t, in)
					})
				})
			})
		}
	}
}

func quickJob(t *testing.T, start func(Instance)) {
	var runs atomic.Int32
	in := Instance{Guard: NewGuard(t), OnError: func(_ string, err error) { t.Error(err) }, Job: func(context.Context) error {
		runs.Add(1)
		time.Sleep(10 * time.Millisecond)
		return nil
	}}
	for _, in.Lag = range []time.Duration{0, 50 * time.Millisecond, 3 * time.Second} {
		start(in)
		time.Sleep(7 * time.Second) // instances do not start together
	}
	time.Sleep(20 * time.Minute)
	testenv.Equal(t, "runs in 20 minutes", runs.Load(), 20)
}

func longJob(t *testing.T, start func(Instance)) {
	var runs, skipped atomic.Int32
	room := locktest.Room{Capacity: 1}
	in := Instance{Guard: NewGuard(t), Job: func(context.Context) error {
		defer room.Enter(t)()
		runs.Add(1)
		time.Sleep(90 * time.Second)
		return nil
	}, OnError: func(_ string, err error) {
		skipped.Add(1)
		if !errors.Is(err, cronlock.ErrStillRunning) {
			t.Error(err)
		}
	}}
	start(in)
	start(in)
	time.Sleep(10*time.Minute + 45*time.Second)
	testenv.Equal(t, "runs", runs.Load(), 5)
	testenv.Equal(t, "the others were reported", skipped.Load() >= 5, true)
}

func outage(t *testing.T, start func(Instance)) {
	store, reports := memtest.NewStore(), make(chan error, 9)
	start(Instance{Guard: guardOn(t, store), OnError: func(_ string, err error) { reports <- err }, Job: func(ctx context.Context) error {
		store.Divert(memtest.Renew, memtest.Fail(dlock.ErrUnavailable))
		store.Divert(memtest.Acquire, memtest.Fail(dlock.ErrUnavailable))
		<-ctx.Done()
		return nil
	}})
	testenv.Is(t, <-reports, dlock.ErrLost)
	testenv.Is(t, <-reports, dlock.ErrUnavailable)
}
