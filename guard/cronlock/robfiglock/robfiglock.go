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
	if s.Cron == nil {
		return 0, state.Invalid("robfiglock", "the scheduler's Cron is nil")
	}
	if err := (*runner.Runner)(s.Guard).Check(name, job); err != nil {
		return 0, err
	}
	e := &entry{Scheduler: s, name: name, job: job}
	e.due.Latest = time.Now()
	e.mu.Lock() // Cron may be running already
	defer e.mu.Unlock()
	var err error
	e.id, err = s.Cron.AddJob(spec, e)
	return e.id, err
}

// replacing keeps two calls of Replace from removing each other's entries.
var replacing sync.Mutex

// Replace is like AddFunc, and then removes this instance's other jobs of that
// name. If it fails, they stay. A run that has started goes on.
func (s Scheduler) Replace(name, spec string, job func(context.Context) error) (cron.EntryID, error) {
	replacing.Lock()
	defer replacing.Unlock()
	id, err := s.AddFunc(name, spec, job)
	if err == nil {
		s.remove(name, id)
	}
	return id, err
}

// Remove removes this instance's jobs of that name, and reports whether it had
// any. A run that has started goes on.
func (s Scheduler) Remove(name string) bool { return s.remove(name, 0) }

func (s Scheduler) remove(name string, except cron.EntryID) (found bool) {
	for _, listed := range s.Cron.Entries() {
		if e, guarded := listed.Job.(*entry); guarded && e.name == name && listed.ID != except {
			s.Cron.Remove(listed.ID)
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
