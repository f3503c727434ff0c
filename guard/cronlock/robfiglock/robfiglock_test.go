package robfiglock_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver/dlockmem"
	"github.com/go-dlock/dlock/guard/cronlock"
	"github.com/go-dlock/dlock/guard/cronlock/robfiglock"
	"github.com/go-dlock/dlock/guard/internal/schedtest"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/fakeclock"
)

func Example() {
	client, _ := dlock.New(dlockmem.New(), nil)
	defer client.Close()
	guard, _ := cronlock.NewMemory(client, nil) // NewRedis, for several instances

	jobs, done := robfiglock.Scheduler{Cron: cron.New(), Guard: guard}, make(chan bool, 9)
	_, _ = jobs.AddFunc("report", "@every 1s", func(context.Context) error {
		done <- true
		return nil
	})
	jobs.Cron.Start()
	defer jobs.Cron.Stop()

	fmt.Println(<-done)
	// Output: true
}

func start(t *testing.T, in schedtest.Instance) {
	late := func(job cron.Job) cron.Job {
		return cron.FuncJob(func() {
			time.Sleep(in.Lag)
			job.Run()
		})
	}
	jobs := robfiglock.Scheduler{Cron: cron.New(cron.WithLocation(time.UTC), cron.WithChain(late)), Guard: in.Guard, OnError: in.OnError}
	jobs.Cron.Start()
	t.Cleanup(func() { <-jobs.Cron.Stop().Done() })
	_, err := jobs.AddFunc("job", in.Spec, in.Job)
	testenv.OK(t, err)
}

func TestWithTheRealScheduler(t *testing.T) { schedtest.Run(t, start, "* * * * *", "@every 1m") }

func TestClockThatIsBehindByMoreThanAPeriodRepeatsNothing(t *testing.T) {
	fakeclock.Test(t, func(t *testing.T) {
		var runs atomic.Int32
		in := schedtest.Instance{Guard: schedtest.NewGuard(t), Spec: "* * * * *", Job: func(context.Context) error {
			runs.Add(1)
			return nil
		}}
		start(t, in)
		in.Lag = 150 * time.Second
		start(t, in)
		time.Sleep(10*time.Minute + 40*time.Second)
		testenv.Equal(t, "runs", runs.Load(), 10)
	})
}

func startEditable(t *testing.T, in schedtest.Instance, overlap schedtest.Overlap) schedtest.Jobs {
	wrappers := map[schedtest.Overlap][]cron.JobWrapper{
		schedtest.Queue: {delayIfStillRunning}, schedtest.Drop: {cron.SkipIfStillRunning(cron.DiscardLogger)},
	}
	jobs := robfiglock.Scheduler{Cron: cron.New(cron.WithSeconds(), cron.WithChain(wrappers[overlap]...)), Guard: in.Guard, OnError: in.OnError}
	jobs.Cron.Start()
	t.Cleanup(func() { <-jobs.Cron.Stop().Done() })
	return schedtest.Jobs{
		Replace: func(name, spec string, job func(context.Context) error) error {
			_, err := jobs.Replace(name, spec, job)
			return err
		},
		Remove: jobs.Remove,
		ByHand: func(string) { jobs.Cron.Entries()[0].WrappedJob.Run() },
	}
}

// delayIfStillRunning is cron's, with a channel: a wait for a mutex stops the fake clock.
func delayIfStillRunning(job cron.Job) cron.Job {
	turn := make(chan struct{}, 1)
	return cron.FuncJob(func() {
		turn <- struct{}{}
		defer func() { <-turn }()
		job.Run()
	})
}

func TestEdits(t *testing.T) { schedtest.RunEdits(t, startEditable) }

func TestRunByHandIsNotTakenForATimeWhenCronWasStopped(t *testing.T) {
	fakeclock.Test(t, func(t *testing.T) {
		var runs atomic.Int32
		in := schedtest.Instance{Guard: schedtest.NewGuard(t), Spec: "* * * * *", Job: func(context.Context) error {
			runs.Add(1)
			return nil
		}}
		start(t, in)
		late := robfiglock.Scheduler{Cron: cron.New(), Guard: in.Guard}
		id, err := late.AddFunc("job", in.Spec, in.Job)
		testenv.OK(t, err)
		time.Sleep(210 * time.Second)
		late.Cron.Start()
		defer late.Cron.Stop()
		time.Sleep(time.Minute)
		late.Cron.Entry(id).WrappedJob.Run()
		testenv.Equal(t, "runs", runs.Load(), 5)
	})
}
