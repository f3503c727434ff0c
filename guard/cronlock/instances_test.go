package cronlock_test

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/guard/cronlock"
	"github.com/go-dlock/dlock/guard/cronlock/internal/runner"
	"github.com/go-dlock/dlock/guard/internal/state"
	"github.com/go-dlock/dlock/guard/internal/statetest"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/fakeclock"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/memtest"
)

// instance returns another instance's guard, on the rig's records and the given locks.
func (r *rig) instance(locks driver.Backend, namespace string) *cronlock.Guard {
	client := locktest.NewClient(r, locks, dlock.Config{TTL: time.Minute})
	guard, err := cronlock.NewRedis(client, r.rdb, &cronlock.Config{Namespace: namespace, Wait: 50 * time.Millisecond})
	testenv.OK(r, err)
	return guard
}

// The first instance is still deciding when the second comes.
func TestTimeThatOneInstanceCannotRunGoesToAnother(t *testing.T) {
	rdb := statetest.NewLink(t).Direct
	for name, row := range map[string]struct {
		cause error
		hangs bool
	}{"shutting down": {dlock.ErrClosed, false}, "cut off": {dlock.ErrUnavailable, false}, "stuck": {nil, true}} {
		r := newRig(t, rdb)
		failing := r.instance(r.locks, name)
		healthy := r.instance(r.locks.Memory, name)
		asked, answer, failed := make(chan struct{}), make(chan struct{}), make(chan bool)
		r.locks.Divert(memtest.Acquire, func(_ string, acquire func() error) error {
			r.locks.Divert(memtest.Acquire, nil)
			close(asked)
			<-answer
			return cmp.Or(row.cause, acquire())
		})
		go func() {
			ran, _ := failing.Run(t.Context(), "job", r.start, nothing)
			failed <- !ran
		}()
		<-asked
		if !row.hangs {
			time.AfterFunc(20*time.Millisecond, func() { close(answer) })
		}
		ran, err := healthy.Run(t.Context(), "job", r.start, nothing)
		testenv.OK(t, err)
		if row.hangs {
			close(answer)
		}
		testenv.Equal(t, "the healthy one ran, and not the one that is "+name, [2]bool{ran, <-failed}, [2]bool{true, true})
	}
}

func TestDeploymentsWithOneJobNameBothRun(t *testing.T) {
	r := newRig(t, statetest.NewLink(t).Direct)
	for tick, namespaces := range [][2]string{{"live", "staging"}, {"", "staging"}, {"live", ""}} {
		first := r.instance(r.locks, namespaces[0])
		second := r.instance(r.locks, namespaces[1])
		runs := 0
		_, err := first.Run(t.Context(), "job", r.at(tick), func(ctx context.Context) error {
			_, hasBareName := dlock.FromContext(ctx, "job")
			testenv.Equal(t, "the first has the bare name", hasBareName, true)
			_, err := second.Run(t.Context(), "job", r.at(tick), func(ctx context.Context) error {
				_, hasKey := dlock.FromContext(ctx, second.Key("job"))
				testenv.Equal(t, "the second has its key", hasKey, true)
				testenv.Is(t, second.RunNow(t.Context(), "job", nothing), cronlock.ErrStillRunning)
				runs++
				return nil
			})
			return err
		})
		testenv.OK(t, err)
		testenv.Equal(t, "runs of the second", runs, 1)
	}
}

// An earlier release locks the bare name, and writes "dlock1 <id>".
func TestEarlierReleaseSharesLocksAndRecords(t *testing.T) {
	link := statetest.NewLink(t)
	r := newRig(t, link.Direct)
	earlier := locktest.NewClient(t, r.locks, dlock.Config{}).Mutex("job")
	lease := locktest.Take(t, earlier)
	r.want("job", 0, false, cronlock.ErrStillRunning)
	testenv.OK(t, lease.Unlock())
	testenv.OK(t, r.guard.RunNow(t.Context(), "job", func(context.Context) error {
		locktest.WantBusy(t, earlier)
		return nil
	}))

	recordAt := func(tick int) string {
		return state.Key("cron", t.Name(), "job", strconv.FormatInt(r.at(tick).UnixMilli(), 10), "0")
	}
	testenv.OK(t, link.Direct.Set(t.Context(), recordAt(2), "dlock1 X", 0).Err())
	r.want("job", 2, false, nil)
	for tick, want := range map[int]bool{1: false, 3: true} {
		ran, err := (*runner.Runner)(r.guard).Run(t.Context(), "job", &runner.Tick{Start: r.at(tick), Period: time.Second, Former: r.at(tick + 1)}, nothing)
		testenv.OK(t, err)
		testenv.Equal(t, "an adapter's tick ran", ran, want)
	}
	testenv.Equal(t, "records under its former name", link.Direct.Exists(t.Context(), recordAt(4)).Val(), 1)
	r.want("job", 4, true, nil)
}

func TestJobThatDidNotStartLeavesItsTime(t *testing.T) {
	r := newRig(t, nil)
	ran, err := r.guard.Run(t.Context(), "job", r.start, func(context.Context) error { return fmt.Errorf("no disk: %w", cronlock.ErrNotStarted) })
	testenv.Is(t, err, cronlock.ErrNotStarted)
	testenv.Equal(t, "ran", ran, false)
	r.want("job", 0, true, nil)
}

func TestRunByHandTakesTheLockButNoTime(t *testing.T) {
	r := newRig(t, nil)
	r.want("job", 0, true, nil)
	runs := 0
	for range 2 {
		testenv.OK(t, r.guard.RunNow(t.Context(), "job", func(ctx context.Context) error {
			runs++
			overlap := r.guard.RunNow(ctx, "job", nothing)
			testenv.Is(t, overlap, cronlock.ErrStillRunning, dlock.ErrBusy)
			testenv.Equal(t, "the holder is known", dlock.HolderOf(overlap).Identity != "", true)
			return nil
		}))
	}
	testenv.Equal(t, "runs", runs, 2)
	r.want(strings.Repeat("x", 1024), 0, true, nil)
}

func TestShutdownEndsJobsAndWaitsForThem(t *testing.T) {
	fakeclock.Test(t, func(t *testing.T) {
		r := newRig(t, nil)
		go func() {
			_, _ = r.guard.Run(t.Context(), "job", r.start, func(ctx context.Context) error {
				<-ctx.Done()
				testenv.Is(t, context.Cause(ctx), dlock.ErrClosed)
				time.Sleep(time.Minute)
				return nil
			})
		}()
		fakeclock.Wait()
		brief, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		testenv.Is(t, r.guard.Shutdown(brief), context.DeadlineExceeded)
		r.want("other", 0, false, dlock.ErrClosed)
		testenv.OK(t, r.guard.Shutdown(t.Context()))
		testenv.Equal(t, "it waited", time.Since(r.start), time.Minute)
	})
}
