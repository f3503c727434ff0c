package gocronlock

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/go-co-op/gocron/v2"

	"github.com/go-dlock/dlock/guard/cronlock/internal/runner"
)

// An entry is a guarded job.
type entry struct {
	*timetable // nil if the job was refused

	scheduler  Scheduler
	name       string
	definition gocron.JobDefinition
	job        runner.Job
	replaced   atomic.Bool
}

// entries has a weak pointer to each entry, by its job's id. Gocron lists jobs
// without their tasks, and a Scheduler is a plain value with no place for them.
var entries sync.Map

func (e *entry) register() {
	id, pointer := e.ID(), weak.Make(e)
	entries.Store(id, pointer)
	runtime.AddCleanup(e, func(pointer weak.Pointer[entry]) { entries.CompareAndDelete(id, pointer) }, pointer)
}

// entryOf returns nil for a job that is not guarded.
func entryOf(job gocron.Job) *entry {
	stored, _ := entries.Load(job.ID())
	pointer, _ := stored.(weak.Pointer[entry])
	return pointer.Value()
}

// call is the job's task. Gocron ends ctx when it removes the job, which must
// not stop a run if the job is only being replaced.
func (e *entry) call(ctx context.Context) error {
	if e.timetable == nil {
		return nil
	}
	tick, wanted := e.identify()
	if !wanted {
		return nil
	}
	own, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	defer cancel(nil)
	defer context.AfterFunc(ctx, func() {
		if !e.replaced.Load() {
			cancel(context.Cause(ctx))
		}
	})()
	return e.run(own, tick)
}

func (e *entry) run(ctx context.Context, tick *runner.Tick) error {
	_, err := (*runner.Runner)(e.scheduler.Guard).Run(ctx, e.name, tick, e.job)
	if err != nil {
		e.scheduler.report(e.name, err)
	}
	return err
}

// retire removes a replaced job. Gocron drops the calls that are on their way, so
// it runs a time that has just come itself, and reports those that were queued.
func (e *entry) retire() {
	e.replaced.Store(true)
	_ = e.scheduler.Cron.RemoveJob(e.ID()) // it fails only if the job has gone
	fresh, missed := e.close()
	go func() { // OnError may call Replace
		if missed > 0 {
			e.scheduler.report(e.name, fmt.Errorf("gocronlock: %q was replaced before %d of its times had run", e.name, missed))
		}
		if fresh != nil {
			_ = e.run(context.Background(), fresh) // which has reported it
		}
	}()
}
