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
	"sync"

	"github.com/go-co-op/gocron/v2"

	"github.com/go-dlock/dlock/guard/cronlock"
	"github.com/go-dlock/dlock/guard/cronlock/internal/runner"
	"github.com/go-dlock/dlock/guard/internal/state"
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
// The result's RunNow runs job as by [cronlock.Guard.RunNow].
func (s Scheduler) NewJob(name string, definition gocron.JobDefinition, job func(context.Context) error, opts ...gocron.JobOption) (gocron.Job, error) {
	if s.Cron == nil || definition == nil {
		return nil, state.Invalid("gocronlock", "the scheduler's Cron or the definition is nil")
	}
	guard := (*runner.Runner)(s.Guard)
	if err := guard.Check(name, job); err != nil {
		return nil, err
	}
	var times *timetable
	added := make(chan struct{}) // Cron may be running already
	defer close(added)

	handle, err := s.Cron.NewJob(definition, gocron.NewTask(func(ctx context.Context) error {
		<-added
		if times == nil {
			return nil
		}
		ctx, cancel := outlivingReplacement(ctx, times.Job)
		defer cancel()
		_, err := guard.Run(ctx, name, times.identify(), job)
		if err != nil {
			s.report(name, err)
		}
		return err
	}), slices.Concat([]gocron.JobOption{gocron.WithName(name)}, opts)...)
	if err != nil {
		return nil, err
	}
	times = newTimetable(handle)
	if times == nil {
		err = fmt.Errorf("gocronlock: %w: instances could not agree on when %q is due; use a CronJob or a DurationJob", errors.ErrUnsupported, name)
		return nil, errors.Join(err, s.Cron.RemoveJob(handle.ID()))
	}
	return times, nil
}

// A run is a call of a job that is under way.
type run struct {
	job    gocron.Job
	detach func() bool // from gocron's context
}

// runs has each *run as a key. A Scheduler is a plain value, with no place for them.
var runs sync.Map

// outlivingReplacement returns a context that ends with ctx, unless Replace is what ends that.
func outlivingReplacement(ctx context.Context, job gocron.Job) (_ context.Context, end func()) {
	own, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	r := &run{job, context.AfterFunc(ctx, func() { cancel(context.Cause(ctx)) })}
	runs.Store(r, nil)
	return own, func() {
		runs.Delete(r)
		r.detach()
		cancel(nil)
	}
}

func detachRuns(job gocron.Job) {
	for key := range runs.Range {
		if r := key.(*run); r.job.ID() == job.ID() {
			r.detach()
		}
	}
}

// replacing keeps two calls of Replace from removing each other's jobs.
var replacing sync.Mutex

// Replace is like NewJob, and then removes this instance's other jobs of that
// name. If it fails, they stay. A run that has started goes on, until it ends or
// [cronlock.Guard.Shutdown] is called.
func (s Scheduler) Replace(name string, definition gocron.JobDefinition, job func(context.Context) error, opts ...gocron.JobOption) (gocron.Job, error) {
	replacing.Lock()
	defer replacing.Unlock()
	handle, err := s.NewJob(name, definition, job, opts...)
	if err != nil {
		return nil, err
	}
	for _, old := range s.Cron.Jobs() {
		if old.Name() == handle.Name() && old.ID() != handle.ID() {
			detachRuns(old)
			_ = s.Cron.RemoveJob(old.ID()) // it fails only if the job has gone
		}
	}
	return handle, nil
}

// Remove removes this instance's jobs of that name, and reports whether it had
// any. Gocron ends the context of a run that has started.
func (s Scheduler) Remove(name string) (found bool) {
	for _, job := range s.Cron.Jobs() {
		if job.Name() == name && s.Cron.RemoveJob(job.ID()) == nil {
			found = true
		}
	}
	return found
}

func (s Scheduler) report(name string, err error) {
	if s.OnError == nil {
		slog.Error("dlock: a scheduled job failed or did not run", "job", name, "cause", err)
	} else {
		s.OnError(name, err)
	}
}
