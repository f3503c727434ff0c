package gocronlock_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-co-op/gocron/v2"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver/dlockmem"
	"github.com/go-dlock/dlock/guard/cronlock"
	"github.com/go-dlock/dlock/guard/cronlock/gocronlock"
	"github.com/go-dlock/dlock/guard/internal/schedtest"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/fakeclock"
)

func Example() {
	client, _ := dlock.New(dlockmem.New(), nil)
	defer client.Close()
	guard, _ := cronlock.NewMemory(client, nil) // NewRedis, for several instances
	scheduler, _ := gocron.NewScheduler()

	jobs, done := gocronlock.Scheduler{Cron: scheduler, Guard: guard}, make(chan bool, 9)
	_, _ = jobs.NewJob("report", gocron.DurationJob(time.Second), func(context.Context) error {
		done <- true
		return nil
	})
	scheduler.Start()

	fmt.Println(<-done, scheduler.Shutdown())
	// Output: true <nil>
}

func newScheduler(t *testing.T, in schedtest.Instance) gocronlock.Scheduler {
	late := gocron.WithEventListeners(sleepOn(gocron.BeforeJobRuns, in.Lag))
	scheduler, err := gocron.NewScheduler(gocron.WithLocation(time.UTC), gocron.WithStopTimeout(time.Hour), gocron.WithGlobalJobOptions(late))
	testenv.OK(t, err)
	scheduler.Start()
	t.Cleanup(func() { testenv.OK(t, scheduler.Shutdown()) })
	return gocronlock.Scheduler{Cron: scheduler, Guard: in.Guard, OnError: in.OnError}
}

func TestWithTheRealScheduler(t *testing.T) {
	schedtest.Run(t, func(t *testing.T, in schedtest.Instance) {
		definition := gocron.CronJob(in.Spec, false)
		if in.Spec == "a minute" {
			definition = gocron.DurationJob(time.Minute)
		}
		_, err := newScheduler(t, in).NewJob("job", definition, in.Job)
		testenv.OK(t, err)
	}, "* * * * *", "@every 1m", "a minute")
}

func TestCalendarJobsRunOnce(t *testing.T) {
	noonAndSix := gocron.NewAtTimes(gocron.NewAtTime(12, 0, 0), gocron.NewAtTime(18, 0, 0))
	january := func(day int) time.Time { return time.Date(2000, 1, day, 0, 0, 0, 0, time.UTC) }
	for want, definition := range map[int32]gocron.JobDefinition{
		80: gocron.DailyJob(1, noonAndSix),
		12: gocron.WeeklyJob(1, gocron.NewWeekdays(time.Monday), noonAndSix),
		4:  gocron.MonthlyJob(1, gocron.NewDaysOfTheMonth(2), noonAndSix),
		3:  gocron.OneTimeJob(gocron.OneTimeJobStartDateTimes(january(2), january(3), january(20))),
	} {
		fakeclock.Test(t, func(t *testing.T) {
			var runs atomic.Int32
			in := schedtest.Instance{Guard: schedtest.NewGuard(t), OnError: func(_ string, err error) { t.Error(err) }}
			for _, in.Lag = range []time.Duration{0, 2 * time.Second} {
				_, err := newScheduler(t, in).NewJob("job", definition, func(context.Context) error {
					runs.Add(1)
					return nil
				})
				testenv.OK(t, err)
			}
			time.Sleep(40 * 24 * time.Hour)
			testenv.Equal(t, "runs in 40 days", runs.Load(), want)
		})
	}
}

// countRuns runs one instance's job for a while, on a fake clock, and fails on any error.
func countRuns(t *testing.T, definition gocron.JobDefinition, while func(gocron.Job), opts ...gocron.JobOption) int32 {
	var runs atomic.Int32
	fakeclock.Test(t, func(t *testing.T) {
		jobs := newScheduler(t, schedtest.Instance{Guard: schedtest.NewGuard(t), OnError: func(_ string, err error) { t.Error(err) }})
		job, err := jobs.NewJob("job", definition, func(context.Context) error {
			runs.Add(1)
			return nil
		}, opts...)
		testenv.OK(t, err)
		while(job)
		time.Sleep(10 * time.Second)
	})
	return runs.Load()
}

func TestSingletonJobThatStartsBeforeItIsRescheduledStillRuns(t *testing.T) {
	for _, mode := range []gocron.LimitMode{gocron.LimitModeReschedule, gocron.LimitModeWait} {
		runs := countRuns(t, gocron.CronJob("* * * * *", false), func(gocron.Job) { time.Sleep(2000 * time.Minute) }, gocron.WithSingletonMode(mode))
		testenv.Equal(t, "runs", runs, 2000)
	}
}

func TestRunByHandLateInALongPeriod(t *testing.T) {
	testenv.Equal(t, "runs", countRuns(t, gocron.DurationJob(168*time.Hour), func(job gocron.Job) {
		time.Sleep(100 * time.Hour)
		_ = job.RunNow()
	}), 1)
}

func TestSchedulesThatInstancesCannotAgreeOnAreRefused(t *testing.T) {
	jobs := newScheduler(t, schedtest.Instance{Guard: schedtest.NewGuard(t)})
	for _, definition := range []gocron.JobDefinition{
		gocron.DurationRandomJob(time.Second, time.Minute), gocron.DailyJob(2, gocron.NewAtTimes(gocron.NewAtTime(0, 0, 0))),
		gocron.OneTimeJob(gocron.OneTimeJobStartImmediately()),
	} {
		_, err := jobs.NewJob("job", definition, func(context.Context) error { return nil })
		testenv.Is(t, err, errors.ErrUnsupported)
	}
	testenv.Equal(t, "jobs", len(jobs.Cron.Jobs()), 0)
}

// sleepOn infers the type of a job's id, so that the library does not import its module.
func sleepOn[ID any](event func(func(ID, string)) gocron.EventListener, d time.Duration) gocron.EventListener {
	return event(func(ID, string) { time.Sleep(d) })
}

func TestEdits(t *testing.T) {
	schedtest.RunEdits(t, func(t *testing.T, in schedtest.Instance, overlap schedtest.Overlap) schedtest.Jobs {
		opts := map[schedtest.Overlap][]gocron.JobOption{
			schedtest.Queue: {gocron.WithSingletonMode(gocron.LimitModeWait)}, schedtest.Drop: {gocron.WithSingletonMode(gocron.LimitModeReschedule)},
		}
		jobs := newScheduler(t, in)
		var handle gocron.Job
		return schedtest.Jobs{
			Replace: func(name, spec string, job func(context.Context) error) (err error) {
				handle, err = jobs.Replace(name, gocron.CronJob(spec, true), job, opts[overlap]...)
				return err
			},
			Remove: jobs.Remove,
			ByHand: func(string) { testenv.OK(t, handle.RunNow()) },
		}
	})
}

// countShared returns how often a job has run on two instances whose schedulers
// start after it was added, at the given times after a whole minute, and run for the rest of it.
func countShared(t *testing.T, definition gocron.JobDefinition, starts [2]time.Duration, opts ...gocron.JobOption) int32 {
	var runs atomic.Int32
	fakeclock.Test(t, func(t *testing.T) {
		guard := schedtest.NewGuard(t)
		for _, start := range starts {
			scheduler, err := gocron.NewScheduler()
			testenv.OK(t, err)
			defer func() { testenv.OK(t, scheduler.Shutdown()) }()
			_, err = gocronlock.Scheduler{Cron: scheduler, Guard: guard, OnError: func(_ string, err error) { t.Error(err) }}.NewJob("job", definition, func(context.Context) error {
				runs.Add(1)
				return nil
			}, opts...)
			testenv.OK(t, err)
			time.AfterFunc(start, scheduler.Start)
		}
		time.Sleep(59700 * time.Millisecond)
	})
	return runs.Load()
}

func TestFirstAndLastRunsTakePlaceOnce(t *testing.T) {
	const ms = time.Millisecond
	tens, atOnce := gocron.CronJob("*/10 * * * * *", true), gocron.WithStartAt(gocron.WithStartImmediately())
	testenv.Equal(t, "runs after a start just in time", countShared(t, tens, [2]time.Duration{10 * ms, 9700 * ms}), 5)
	testenv.Equal(t, "runs after two such starts", countShared(t, tens, [2]time.Duration{9990 * ms, 9999 * ms}), 5)
	testenv.Equal(t, "runs that begin at once", countShared(t, tens, [2]time.Duration{1500 * ms, 4500 * ms}, atOnce), 6)
	testenv.Equal(t, "intervals that begin at once", countShared(t, gocron.DurationJob(20*time.Second), [2]time.Duration{1500 * ms, 4500 * ms}, atOnce), 3)
	ownStart := gocron.WithStartAt(gocron.WithStartDateTimePast(time.Date(2000, 1, 1, 0, 0, 5, 1, time.UTC)))
	testenv.Equal(t, "runs from a time of their own", countShared(t, tens, [2]time.Duration{10 * ms, 20 * ms}, ownStart), 6)
	once := gocron.OneTimeJob(gocron.OneTimeJobStartDateTime(time.Date(2000, 1, 1, 0, 0, 30, 0, time.UTC)))
	testenv.Equal(t, "a single run that begins at once", countShared(t, once, [2]time.Duration{1500 * ms, 4500 * ms}, atOnce), 1)
	testenv.Equal(t, "limited runs", countShared(t, tens, [2]time.Duration{10 * ms, 20 * ms}, gocron.WithLimitedRuns(3)), 3)
}

func TestCallsThatWaitForAnotherJobAllRun(t *testing.T) {
	fakeclock.Test(t, func(t *testing.T) {
		scheduler, err := gocron.NewScheduler(gocron.WithLimitConcurrentJobs(1, gocron.LimitModeWait))
		testenv.OK(t, err)
		defer func() { testenv.OK(t, scheduler.Shutdown()) }()
		var runs atomic.Int32
		_, unguarded := scheduler.NewJob(gocron.OneTimeJob(gocron.OneTimeJobStartImmediately()), gocron.NewTask(time.Sleep, 30500*time.Millisecond))
		jobs := gocronlock.Scheduler{Cron: scheduler, Guard: schedtest.NewGuard(t)}
		count := func(context.Context) error {
			runs.Add(1)
			return nil
		}
		_, guarded := jobs.NewJob("job", gocron.CronJob("* * * * * *", true), count)
		_, elsewhere := newScheduler(t, schedtest.Instance{Guard: jobs.Guard}).NewJob("job", gocron.CronJob("*/2 * * * * *", true), count)
		testenv.OK(t, errors.Join(unguarded, guarded, elsewhere))
		scheduler.Start()
		time.Sleep(32500 * time.Millisecond)
		testenv.Equal(t, "runs", runs.Load(), 32)
	})
}

func TestStoppingTheSchedulerEndsARun(t *testing.T) {
	for _, stop := range []func(gocron.Scheduler) error{gocron.Scheduler.StopJobs, gocron.Scheduler.Shutdown} {
		fakeclock.Test(t, func(t *testing.T) {
			jobs, ended := newScheduler(t, schedtest.Instance{Guard: schedtest.NewGuard(t)}), false
			_, err := jobs.NewJob("job", gocron.DurationJob(time.Hour), func(ctx context.Context) error {
				<-ctx.Done()
				ended = true
				return nil
			})
			testenv.OK(t, err)
			time.Sleep(61 * time.Minute)
			testenv.OK(t, stop(jobs.Cron))
			testenv.Equal(t, "it has ended", ended, true)
			time.Sleep(time.Second) // gocron answers before it notes that it has stopped, and would wait for a second answer
		})
	}
}

func TestRunByHandThatGocronDropsRepeatsNoTime(t *testing.T) {
	fakeclock.Test(t, func(t *testing.T) {
		var runs atomic.Int32
		in := schedtest.Instance{Guard: schedtest.NewGuard(t), OnError: func(_ string, err error) { t.Error(err) }}
		add := func() gocron.Job {
			job, err := newScheduler(t, in).NewJob("job", gocron.CronJob("* * * * *", false), func(context.Context) error {
				runs.Add(1)
				time.Sleep(200 * time.Millisecond)
				return nil
			}, gocron.WithSingletonMode(gocron.LimitModeReschedule))
			testenv.OK(t, err)
			return job
		}
		job := add()
		time.Sleep(time.Minute + 100*time.Millisecond)
		testenv.OK(t, job.RunNow())
		add()
		time.Sleep(150 * time.Second)
		testenv.Equal(t, "runs", runs.Load(), 3)
	})
}

func TestQueuedCallsThatAReplacementDropsAreReported(t *testing.T) {
	fakeclock.Test(t, func(t *testing.T) {
		reports := make(chan error, 9)
		jobs := newScheduler(t, schedtest.Instance{Guard: schedtest.NewGuard(t), OnError: func(_ string, err error) { reports <- err }})
		for range 2 {
			_, err := jobs.Replace("job", gocron.CronJob("* * * * *", false), func(context.Context) error {
				time.Sleep(160 * time.Second)
				return nil
			}, gocron.WithSingletonMode(gocron.LimitModeWait))
			testenv.OK(t, err)
			time.Sleep(210 * time.Second)
		}
		testenv.Contains(t, (<-reports).Error(), "before 2 of its times")
	})
}
