// Package gocronlock adds jobs to a github.com/go-co-op/gocron/v2 scheduler that
// run once across instances.
//
// It is no gocron.Locker, because one of those cannot end a job's context, and
// is not told which scheduled time it locks for.
package gocronlock

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/go-co-op/gocron/v2"

	"github.com/go-dlock/dlock/guard/cronlock"
)

// A Scheduler adds guarded jobs to Cron, which you start and shut down as usual.
type Scheduler struct {
	Cron  gocron.Scheduler
	Guard *cronlock.Guard

	// OnError hears of each run that fails or is missed, as do gocron's own
	// listeners. By default they go to [slog.Default].
	OnError func(name string, err error)
}

// NewJob is like gocron's NewJob, but job runs as by [cronlock.Guard.Run]. Give
// every instance the same name, definition and time zone.
//
// A DurationJob counts from each instance's own start, so it runs once in each
// period, on the instance that comes first. Instances could not agree on random
// durations, on every n-th day, week or month, or on a OneTimeJob that starts at
// once: those are [errors.ErrUnsupported].
//
// gocron tells a job only when it is due next, so that is what names a run. A
// run by hand is thus skipped if the latest scheduled one took place, and takes
// the place of a OneTimeJob's first if that is still to come. The last run of a
// calendar job that has a limit or a stop time is an error.
func (s Scheduler) NewJob(name string, definition gocron.JobDefinition, job func(context.Context) error, opts ...gocron.JobOption) (gocron.Job, error) {
	var nameRun func() (time.Time, error)
	added := make(chan struct{}) // Cron may be running already
	defer close(added)

	task := gocron.NewTask(func(ctx context.Context) error {
		<-added
		if nameRun == nil {
			return nil
		}
		scheduled, err := nameRun()
		if err == nil {
			_, err = s.Guard.Run(ctx, name, scheduled, job)
		}
		if err != nil {
			s.report(name, err)
		}
		return err
	})
	handle, err := s.Cron.NewJob(definition, task, slices.Concat([]gocron.JobOption{gocron.WithName(name)}, opts)...)
	if err != nil {
		return nil, err
	}
	nameRun = runNamer(handle)
	if nameRun == nil {
		err = fmt.Errorf("gocronlock: %w: instances could not agree on when %q is due; use a CronJob or a DurationJob", errors.ErrUnsupported, name)
		return nil, errors.Join(err, s.Cron.RemoveJob(handle.ID()))
	}
	return handle, nil
}

func (s Scheduler) report(name string, err error) {
	if s.OnError == nil {
		slog.Error("dlock: a scheduled job failed or did not run", "job", name, "cause", err)
	} else {
		s.OnError(name, err)
	}
}

// early is how far ahead of its time a run may start, after a small step of the clock.
const early = 100 * time.Millisecond

// runNamer returns a function that gives a time by which every instance knows
// the run that is starting, or nil if there is no such time.
func runNamer(job gocron.Job) func() (time.Time, error) {
	var every uint
	switch schedule := job.Schedule().(type) {
	case gocron.DurationJobSchedule:
		return byPeriod(job, schedule.Duration)
	case gocron.OneTimeJobSchedule:
		if len(schedule.StartAt) == 0 {
			return nil
		}
		return func() (time.Time, error) { return latest(schedule.StartAt), nil }
	case gocron.CronJobSchedule:
		if _, text, isInterval := strings.Cut(schedule.Crontab, "@every "); isInterval {
			period, _ := time.ParseDuration(text) // gocron has parsed it
			return byPeriod(job, max(period.Truncate(time.Second), time.Second))
		}
		every = 1
	case gocron.DailyJobSchedule:
		every = schedule.Interval
	case gocron.WeeklyJobSchedule:
		every = schedule.Interval
	case gocron.MonthlyJobSchedule:
		every = schedule.Interval
	}
	if every != 1 {
		return nil
	}
	return func() (time.Time, error) { return nextRun(job, early) }
}

func byPeriod(job gocron.Job, period time.Duration) func() (time.Time, error) {
	return func() (time.Time, error) {
		began := time.Now()
		next, err := nextRun(job, min(early, period/10))
		if err != nil {
			next = began.Add(period) // less steady, but as good a name
		}
		return next.Truncate(period).Add(period), nil // the end of a period, which is never long ago
	}
}

// nextRun allows gocron a second to work that out, since in a singleton mode it
// may start the job first.
func nextRun(job gocron.Job, early time.Duration) (time.Time, error) {
	began := time.Now()
	for {
		upcoming, err := job.NextRuns(3) // the first may be this one
		if i := slices.IndexFunc(upcoming, began.Add(early).Before); i >= 0 {
			return upcoming[i], nil
		}
		if time.Since(began) > time.Second {
			return time.Time{}, errors.Join(fmt.Errorf("gocronlock: %q did not run: without a next run, it cannot tell which this is", job.Name()), err)
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// latest returns the last of times that has come, or else the first.
func latest(times []time.Time) time.Time {
	found, now := slices.MinFunc(times, time.Time.Compare), time.Now().Add(early)
	for _, t := range times {
		if t.After(found) && t.Before(now) {
			found = t
		}
	}
	return found
}
