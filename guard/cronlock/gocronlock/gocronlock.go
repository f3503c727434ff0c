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
	"reflect"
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
	if err := (*runner.Runner)(s.Guard).Check(name, job); err != nil {
		return nil, err
	}
	e := &entry{scheduler: s, name: name, definition: definition, job: job}
	added := make(chan struct{}) // Cron may be running already
	defer close(added)

	handle, err := s.Cron.NewJob(definition, gocron.NewTask(func(ctx context.Context) error {
		<-added
		return e.call(ctx)
	}), slices.Concat([]gocron.JobOption{gocron.WithName(name)}, opts)...)
	if err != nil {
		return nil, err
	}
	e.timetable = newTimetable(handle)
	if e.timetable == nil {
		err = fmt.Errorf("gocronlock: %w: instances could not agree on when %q is due; use a CronJob or a DurationJob", errors.ErrUnsupported, name)
		return nil, errors.Join(err, s.Cron.RemoveJob(handle.ID()))
	}
	e.register()
	return e, nil
}

// replacing keeps two calls of Replace from removing each other's jobs.
var replacing sync.Mutex

// Replace is like NewJob, and then removes this instance's other jobs of that
// name. If it fails, they stay. An interval that is unchanged does not start again.
//
// A run that has started goes on, until it ends or [cronlock.Guard.Shutdown] is
// called. Gocron drops the calls that it has queued, which OnError hears of.
func (s Scheduler) Replace(name string, definition gocron.JobDefinition, job func(context.Context) error, opts ...gocron.JobOption) (gocron.Job, error) {
	replacing.Lock()
	defer replacing.Unlock()
	old := s.named(name)
	if len(old) == 1 && old[0].period > 0 && reflect.DeepEqual(old[0].definition, definition) {
		if next, _ := old[0].NextRun(); !next.IsZero() {
			opts = slices.Concat([]gocron.JobOption{gocron.WithStartAt(gocron.WithStartDateTimePast(next))}, opts)
		}
	}
	handle, err := s.NewJob(name, definition, job, opts...)
	if err != nil {
		return nil, err
	}
	for _, e := range old {
		if e.ID() != handle.ID() { // WithIdentifier has gocron replace it
			e.retire()
		}
	}
	return handle, nil
}

// Remove removes this instance's jobs of that name, and reports whether it had
// any. Gocron ends the context of a run that has started.
func (s Scheduler) Remove(name string) bool {
	entries := s.named(name)
	for _, e := range entries {
		_ = s.Cron.RemoveJob(e.ID()) // it fails only if the job has gone
	}
	return len(entries) > 0
}

func (s Scheduler) named(name string) (entries []*entry) {
	if s.Cron == nil {
		return nil
	}
	for _, job := range s.Cron.Jobs() {
		if e := entryOf(job); e != nil && e.name == name {
			entries = append(entries, e)
		}
	}
	return entries
}

func (s Scheduler) report(name string, err error) {
	if s.OnError == nil {
		slog.Error("dlock: a scheduled job failed or did not run", "job", name, "cause", err)
	} else {
		s.OnError(name, err)
	}
}
