package cronlock_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver/dlockmem"
	"github.com/go-dlock/dlock/guard/cronlock"
	"github.com/go-dlock/dlock/guard/internal/statetest"
	"github.com/go-dlock/dlock/internal/parallel"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/fakeclock"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/memtest"
)

const ttl = time.Second

// A rig is instances that share their locks and their records.
type rig struct {
	*testing.T
	locks *memtest.Store
	rdb   redis.UniversalClient
	guard *cronlock.Guard
	start time.Time
}

func newRig(t *testing.T, rdb redis.UniversalClient) *rig {
	r := &rig{T: t, locks: memtest.NewStore(), rdb: rdb, start: time.Now()}
	r.guard = r.guardOn(locktest.NewClient(t, r.locks, dlock.Config{TTL: time.Minute}), 10*time.Millisecond)
	return r
}

func (r *rig) guardOn(client *dlock.Client, wait time.Duration) *cronlock.Guard {
	cfg := &cronlock.Config{Namespace: r.Name(), Wait: wait}
	guard, err := cronlock.NewMemory(client, cfg)
	if r.rdb != nil {
		guard, err = cronlock.NewRedis(client, r.rdb, cfg)
	}
	testenv.OK(r, err)
	return guard
}

func (r *rig) at(tick int) time.Time { return r.start.Add(time.Duration(tick) * time.Second) }

func nothing(context.Context) error { return nil }

func (r *rig) want(name string, tick int, wantRun bool, wantErr error) {
	r.Helper()
	started := false
	ran, err := r.guard.Run(r.Context(), name, r.at(tick), func(context.Context) error {
		started = true
		return nil
	})
	testenv.Is(r, err, wantErr)
	testenv.Equal(r, "started, and said to have run", [2]bool{started, ran}, [2]bool{wantRun, wantRun})
}

func TestOnEveryStore(t *testing.T) {
	statetest.Suite{
		"skewed clocks run a quick job once for each time": func(t *testing.T, rdb redis.UniversalClient) {
			r, room := newRig(t, rdb), locktest.Room{Capacity: 1}
			var runs [20]atomic.Int32
			var instances parallel.Group
			guard := r.guardOn(locktest.NewClient(t, r.locks, dlock.Config{}), time.Minute)
			for _, skew := range []time.Duration{0, 0, 25 * time.Millisecond, 130 * time.Millisecond} {
				if rdb != nil {
					guard = r.guardOn(locktest.NewClient(t, r.locks, dlock.Config{}), time.Minute)
				}
				guard := guard
				instances.Go(func() {
					time.Sleep(skew)
					for tick := range runs {
						_, err := guard.Run(t.Context(), "job", r.at(tick), func(context.Context) error {
							defer room.Enter(t)()
							runs[tick].Add(1)
							time.Sleep(10 * time.Millisecond)
							return nil
						})
						if err != nil {
							t.Error(err)
						}
						time.Sleep(40 * time.Millisecond)
					}
				})
			}
			instances.Wait()
			for tick := range runs {
				testenv.Equal(t, "runs of one time", runs[tick].Load(), 1)
			}
		},
		"a run that outlasts its period is not overlapped": func(t *testing.T, rdb redis.UniversalClient) {
			r := newRig(t, rdb)
			_, err := r.guard.Run(t.Context(), "job", r.at(0), func(ctx context.Context) error {
				r.want("job", 0, false, nil)
				r.want("job", 1, false, cronlock.ErrStillRunning)
				r.want("other job", 1, true, nil)
				_, err := r.guard.Run(ctx, "job", r.at(2), nothing)
				return err
			})
			testenv.Is(t, err, cronlock.ErrStillRunning)
			r.want("job", 1, true, nil) // for an instance whose clock is behind
		},
		"a failed run is not repeated": func(t *testing.T, rdb redis.UniversalClient) {
			r := newRig(t, rdb)
			ran, err := r.guard.Run(t.Context(), "job", r.at(0), func(context.Context) error { return dlock.ErrBusy })
			testenv.Is(t, err, dlock.ErrBusy)
			testenv.IsNot(t, err, cronlock.ErrStillRunning)
			testenv.Equal(t, "ran", ran, true)
			r.want("job", 0, false, nil)
		},
		"a runner that dies is told, and later runs resume": func(t *testing.T, rdb redis.UniversalClient) {
			r := newRig(t, rdb)
			doomed := locktest.NewClient(t, r.locks, dlock.Config{TTL: ttl})
			_, err := r.guardOn(doomed, 0).Run(t.Context(), "job", r.at(0), func(ctx context.Context) error {
				testenv.OK(t, doomed.Close())
				testenv.Is(t, context.Cause(ctx), dlock.ErrLost)
				time.Sleep(ttl)
				r.want("job", 1, true, nil)
				return nil
			})
			testenv.Is(t, err, dlock.ErrLost)
		},
		"an outage of the locks is an error, and leaves the time": func(t *testing.T, rdb redis.UniversalClient) {
			r := newRig(t, rdb)
			r.locks.Divert(memtest.Acquire, memtest.Fail(dlock.ErrUnavailable))
			r.want("job", 0, false, dlock.ErrUnavailable)
			r.locks.Divert(memtest.Acquire, nil)
			r.want("job", 0, true, nil)
		},
		"each period has one run": func(t *testing.T, rdb redis.UniversalClient) {
			const period = 200 * time.Millisecond
			r, runs := newRig(t, rdb), 0
			for runs < 4 {
				ran, err := r.guard.OncePer(t.Context(), "job", period, nothing)
				testenv.OK(t, err)
				time.Sleep(period / 8)
				if ran {
					runs++
				}
			}
			testenv.Equal(t, "four periods have begun", time.Since(r.start.Truncate(period)) >= 3*period, true)
		},
	}.Run(t)
}

func TestOutageOfTheRecordsIsAnErrorAndRecordsExpire(t *testing.T) {
	link := statetest.NewLink(t)
	r := newRig(t, link.Proxied)
	link.Apply(testenv.Sever)
	r.want("job", 0, false, dlock.ErrUnavailable)
	link.Apply(nil)
	r.want("job", 0, true, nil)
	testenv.Equal(t, "the record's life", link.Direct.TTL(t.Context(), link.Keys(t)[0]).Val().Round(time.Hour), 24*time.Hour)
}

func TestBadInputIsRefused(t *testing.T) {
	r := newRig(t, nil)
	r.want("", 0, false, dlock.ErrInvalid)
	r.want("job", -13*60*60, false, dlock.ErrInvalid)
	_, noJob := r.guard.Run(t.Context(), "job", r.start, nil)
	_, noUnit := r.guard.OncePer(t.Context(), "job", 60, nothing)
	_, noClient := cronlock.NewMemory(nil, nil)
	for _, err := range []error{noJob, noUnit, noClient} {
		testenv.Is(t, err, dlock.ErrInvalid)
	}
}

func TestLeadershipPassesOnLossAndComesBack(t *testing.T) {
	fakeclock.Test(t, func(t *testing.T) {
		store, room, leaders := memtest.NewStore(), locktest.Room{Capacity: 1}, make(chan string)
		errFinished, finish := errors.New("finished"), make(chan struct{})
		lead := func(ctx context.Context, name string, client *dlock.Client) <-chan error {
			result := make(chan error, 1)
			go func() {
				result <- cronlock.Lead(ctx, client.Mutex("leader"), func(ctx context.Context) error {
					defer room.Enter(t)()
					leaders <- name
					select {
					case <-ctx.Done():
						return ctx.Err()
					case <-finish:
						return errFinished
					}
				})
			}()
			return result
		}
		ctx, stop := context.WithCancel(t.Context())
		first := lead(ctx, "first", locktest.NewClient(t, store, dlock.Config{TTL: ttl}))
		testenv.Equal(t, "the leader", <-leaders, "first")
		second := lead(t.Context(), "second", locktest.NewClient(t, store.Memory, dlock.Config{TTL: ttl}))
		time.Sleep(10 * ttl)

		cutOff := time.Now()
		store.Divert(memtest.Renew, memtest.Fail(dlock.ErrUnavailable))
		testenv.Equal(t, "the leader", <-leaders, "second")
		testenv.Equal(t, "within a TTL", time.Since(cutOff) <= ttl, true)

		store.Divert(memtest.Renew, nil)
		finish <- struct{}{}
		testenv.Is(t, <-second, errFinished)
		testenv.Equal(t, "the leader", <-leaders, "first")
		stop()
		testenv.Is(t, <-first, context.Canceled)
	})
}

func TestLeaderWhoseClientClosesGivesUp(t *testing.T) {
	client := locktest.NewClient(t, dlockmem.New(), dlock.Config{})
	testenv.Is(t, cronlock.Lead(t.Context(), client.Mutex("leader"), func(context.Context) error { return client.Close() }), dlock.ErrClosed)
}
