// Package robfiglock adds jobs to a github.com/robfig/cron/v3 scheduler that run
// once across instances.
package robfiglock

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/go-dlock/dlock/guard/cronlock"
	"github.com/go-dlock/dlock/guard/cronlock/internal/runner"
	"github.com/go-dlock/dlock/guard/internal/state"
)

// A Scheduler adds guarded jobs to Cron, which you start and stop as usual. To
// end the contexts of jobs that are running, call [cronlock.Guard.Shutdown].
type Scheduler struct {
	Cron  *cron.Cron
	Guard *cronlock.Guard

	// OnError hears of each run that fails or is missed. By default they go to [slog.Default].
	OnError func(name string, err error)
}

// AddFunc is like [cron.Cron.AddFunc], but job runs as by [cronlock.Guard.Run].
// Give every instance the same name, spec and time zone.
//
// "@every" counts from each instance's own start, so such a job runs once in
// each period, on the instance that comes first. A call of the entry's job that
// Cron did not make runs as by [cronlock.Guard.RunNow].
func (s Scheduler) AddFunc(name, spec string, job func(context.Context) error) (cron.EntryID, error) {
	if err := s.check(name, job); err != nil {
		return 0, err
	}
	e := &entry{Scheduler: s, name: name, spec: spec, job: job}
	e.due.Latest = time.Now()
	e.mu.Lock() // Cron may be running already
	defer e.mu.Unlock()
	var err error
	e.id, err = s.Cron.AddJob(spec, e)
	return e.id, err
}

func (s Scheduler) check(name string, job runner.Job) error {
	if s.Cron == nil {
		return state.Invalid("robfiglock", "the scheduler's Cron is nil")
	}
	return (*runner.Runner)(s.Guard).Check(name, job)
}

// replacing keeps two calls of Replace from removing each other's entries.
var replacing sync.Mutex

// Replace is like AddFunc, and then removes this instance's other jobs of that
// name. If it fails, they stay. Runs that are due or have started go on, and an
// interval that is unchanged does not start again.
func (s Scheduler) Replace(name, spec string, job func(context.Context) error) (cron.EntryID, error) {
	replacing.Lock()
	defer replacing.Unlock()
	if err := s.check(name, job); err != nil {
		return 0, err
	}
	old := s.named(name)
	if len(old) == 1 && old[0].spec == spec {
		old[0].mu.Lock()
		defer old[0].mu.Unlock()
		old[0].job = job
		return old[0].id, nil
	}
	id, err := s.AddFunc(name, spec, job)
	if err != nil {
		return 0, err
	}
	for _, e := range old {
		e.retire()
	}
	return id, nil
}

// Remove removes this instance's jobs of that name, and reports whether it had
// any. A run that has started goes on.
func (s Scheduler) Remove(name string) bool {
	entries := s.named(name)
	for _, e := range entries {
		e.mu.Lock()
		s.Cron.Remove(e.id)
		e.mu.Unlock()
	}
	return len(entries) > 0
}

func (s Scheduler) named(name string) (entries []*entry) {
	for _, listed := range s.Cron.Entries() {
		if e, guarded := listed.Job.(*entry); guarded && e.name == name {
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
