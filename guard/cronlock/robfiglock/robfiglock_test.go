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
