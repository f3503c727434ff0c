// Package robfiglock adds jobs to a github.com/robfig/cron/v3 scheduler that run
// once across instances.
package robfiglock

import (
	"context"
	"log/slog"

	"github.com/robfig/cron/v3"

	"github.com/go-dlock/dlock/guard/cronlock"
)

// A Scheduler adds guarded jobs to Cron, which you start and stop as usual.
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
// each period, on the instance that comes first.
func (s Scheduler) AddFunc(name, spec string, job func(context.Context) error) (cron.EntryID, error) {
	var id cron.EntryID
	added := make(chan struct{}) // Cron may be running already
	defer close(added)

	id, err := s.Cron.AddFunc(spec, func() {
		<-added
		entry := s.Cron.Entry(id)
		if !entry.Valid() { // it has just been removed
			return
		}
		scheduled := entry.Prev
		if every, isInterval := entry.Schedule.(cron.ConstantDelaySchedule); isInterval {
			scheduled = scheduled.Truncate(every.Delay).Add(every.Delay) // the end of its period, which is never long ago
		}
		if _, err := s.Guard.Run(context.Background(), name, scheduled, job); err != nil {
			s.report(name, err)
		}
	})
	return id, err
}

func (s Scheduler) report(name string, err error) {
	if s.OnError == nil {
		slog.Error("dlock: a scheduled job failed or did not run", "job", name, "cause", err)
	} else {
		s.OnError(name, err)
	}
}
