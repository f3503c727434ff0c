package robfiglock

import (
	"bytes"
	"context"
	"runtime/debug"
	"sync"

	"github.com/robfig/cron/v3"

	"github.com/go-dlock/dlock/guard/cronlock/internal/backlog"
	"github.com/go-dlock/dlock/guard/cronlock/internal/runner"
)

// An entry is the cron.Job of a guarded job.
type entry struct {
	Scheduler
	name string
	job  runner.Job

	mu      sync.Mutex
	id      cron.EntryID
	due     backlog.Backlog
	sawCron bool // a call has come on Cron's own goroutine, so no wrapper moves them to another
}

func (e *entry) Run() {
	tick, wanted := e.identify()
	if !wanted {
		return
	}
	if _, err := (*runner.Runner)(e.Guard).Run(context.Background(), e.name, tick, e.job); err != nil {
		e.report(e.name, err)
	}
}

// identify returns the tick that the call is for, or nil for a run by hand.
//
// The backlog alone cannot tell those apart, since it also has the times that a
// wrapper has skipped and those while Cron was stopped.
func (e *entry) identify() (_ *runner.Tick, wanted bool) {
	byCron := bytes.Contains(debug.Stack(), []byte("cron/v3.(*Cron).startJob"))
	e.mu.Lock()
	defer e.mu.Unlock()
	e.sawCron = e.sawCron || byCron
	if e.sawCron && !byCron {
		return nil, true
	}
	listed := e.Cron.Entry(e.id)
	if !listed.Valid() { // it has been removed, and its queued calls go with it
		return nil, false
	}
	next := e.due.Latest.In(listed.Prev.Location())
	for range backlog.Limit {
		next = listed.Schedule.Next(next)
		if next.IsZero() || !next.Before(listed.Prev) {
			break
		}
		e.due.Add(next)
	}
	e.due.Add(listed.Prev)

	due, _, found := e.due.Take()
	every, isInterval := listed.Schedule.(cron.ConstantDelaySchedule)
	switch {
	case !found:
		return nil, true
	case isInterval:
		start := due.Truncate(every.Delay)
		return &runner.Tick{Start: start, Period: every.Delay, Former: start.Add(every.Delay)}, true
	default:
		return &runner.Tick{Start: due}, true
	}
}
