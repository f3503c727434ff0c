package robfiglock

import (
	"bytes"
	"context"
	"runtime/debug"
	"sync"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/go-dlock/dlock/guard/cronlock/internal/backlog"
	"github.com/go-dlock/dlock/guard/cronlock/internal/runner"
)

// An entry is the cron.Job of a guarded job.
type entry struct {
	Scheduler
	name, spec string

	mu      sync.Mutex
	job     runner.Job
	last    cron.Entry // as Cron had it when it was replaced
	id      cron.EntryID
	due     backlog.Backlog
	sawCron bool // a call has come on Cron's own goroutine, so no wrapper moves them to another
}

func (e *entry) Run() {
	if tick, wanted := e.identify(); wanted {
		e.run(tick)
	}
}

func (e *entry) run(tick *runner.Tick) {
	e.mu.Lock()
	job := e.job
	e.mu.Unlock()
	if _, err := (*runner.Runner)(e.Guard).Run(context.Background(), e.name, tick, job); err != nil {
		e.report(e.name, err)
	}
}

// retire removes a replaced entry, but lets the calls that Cron has made of it
// run. If its next time comes meanwhile, Cron may never make that call.
func (e *entry) retire() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.last = e.Cron.Entry(e.id)
	e.Cron.Remove(e.id)
	if late := time.Since(e.last.Next); late >= 0 && late < time.Second { // if it is later, Cron is not running
		e.last.Prev = e.last.Next
		go e.run(tickAt(e.last.Next, e.last.Schedule))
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
	if !listed.Valid() {
		listed = e.last
	}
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

	if due, _, found := e.due.Take(); found {
		return tickAt(due, listed.Schedule), true
	}
	return nil, true
}

func tickAt(due time.Time, schedule cron.Schedule) *runner.Tick {
	if every, isInterval := schedule.(cron.ConstantDelaySchedule); isInterval {
		start := due.Truncate(every.Delay)
		return &runner.Tick{Start: start, Period: every.Delay, Former: start.Add(every.Delay)}
	}
	return &runner.Tick{Start: due}
}
