package shop

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/model"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/store"
	"github.com/go-dlock/dlock/internal/message"
	"github.com/go-dlock/dlock/internal/webapi"
)

// jobWait is how long to wait for a job's lock. An instance may hold it briefly just
// to find that the job has run, which must not be reported as "running already".
const jobWait = time.Second

// A Job is a task and when to do it.
type Job struct {
	Name     string
	Schedule Schedule

	// Task returns what it has done, even with an error. It must be safe to
	// repeat: a run that has lost its lock may overlap the next.
	Task func(ctx context.Context, by api.Actor) (report string, err error)
}

// Jobs runs each job once for each scheduled time, on whichever instance comes first.
//
// A lock keeps runs from overlapping, and the history's unique index keeps a time
// from being run twice. A service that keeps no history has cronlock for that.
type Jobs struct {
	db    *store.Store
	locks *dlock.Client
	jobs  []Job
	log   *slog.Logger

	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
}

// StartJobs follows the schedules of jobs until [Jobs.Stop].
func StartJobs(db *store.Store, locks *dlock.Client, jobs []Job, log *slog.Logger) *Jobs {
	s := &Jobs{db: db, locks: locks, jobs: jobs, log: log}
	s.ctx, s.stop = context.WithCancel(context.Background())
	for _, job := range jobs {
		s.running.Go(func() { s.runOnSchedule(job) })
	}
	return s
}

// Stop interrupts the runs under way, and waits for them.
func (s *Jobs) Stop() {
	s.stop()
	s.running.Wait()
}

func (s *Jobs) runOnSchedule(job Job) {
	for due := job.Schedule.Next(time.Now()); !due.IsZero(); due = job.Schedule.Next(latest(due, time.Now())) {
		select {
		case <-time.After(time.Until(due)):
		case <-s.ctx.Done():
			return
		}
		_, err := s.start(s.ctx, job, api.Schedule, new(webapi.TimeOf(due)))
		if err != nil && !errors.Is(err, api.ErrExists) && !errors.Is(err, dlock.ErrBusy) && s.ctx.Err() == nil {
			s.log.Warn("a scheduled job did not start here", "job", job.Name, "cause", err)
		}
	}
}

func latest(a, b time.Time) time.Time { return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare) }

// Start begins a run of the named job now, and does not wait for it.
func (s *Jobs) Start(ctx context.Context, by api.Actor, name string) (model.Run, error) {
	job, err := s.find(name)
	if err != nil {
		return model.Run{}, err
	}
	run, err := s.start(ctx, job, by, nil)
	if errors.Is(err, dlock.ErrBusy) {
		err = &api.StateError{Reason: message.New("job-running", "the job is running already")}
	}
	return run, err
}

func (s *Jobs) start(ctx context.Context, job Job, by api.Actor, scheduled *webapi.Time) (model.Run, error) {
	lease, err := s.locks.Mutex("job:"+job.Name, dlock.WithWaitTimeout(jobWait)).Lock(ctx)
	if err != nil {
		return model.Run{}, err
	}
	run := model.Run{ID: api.NewID(), Job: job.Name, StartedBy: by.Name, ScheduledAt: scheduled, StartedAt: webapi.Now(), Status: model.RunRunning}
	err = s.db.Fenced(ctx, lease, func(tx *store.Tx) error {
		if err := tx.StartRun(run); err != nil || scheduled != nil {
			return err
		}
		return tx.Audit(by.Did("job.start", job.Name, api.RunStarted.With(run.ID)))
	})
	if err != nil {
		_ = lease.Unlock() // nothing has run under it
		return run, err
	}
	s.running.Go(func() {
		defer lease.Unlock()
		s.run(lease.Context(s.ctx), job, by, run)
	})
	return run, nil
}

func (s *Jobs) run(ctx context.Context, job Job, by api.Actor, run model.Run) {
	report, err := job.Task(ctx, by)
	run.Status, run.Report, run.EndedAt = model.RunSucceeded, report, webapi.Now()
	if err != nil && ctx.Err() != nil {
		run.Status = model.RunInterrupted
	} else if err != nil {
		run.Status, run.Report = model.RunFailed, report+"; "+api.Printable(err.Error())
		s.log.Error("a job failed", "job", job.Name, "cause", err)
	}
	if err := s.db.Update(context.WithoutCancel(ctx), func(tx *store.Tx) error { return tx.EndRun(run) }); err != nil {
		s.log.Warn("the end of a run was not recorded", "job", job.Name, "status", run.Status, "cause", err)
	}
}

// List returns the jobs, each with its latest run.
func (s *Jobs) List(ctx context.Context) (page api.Page[model.Job], _ error) {
	for _, job := range s.jobs {
		runs, err := s.db.Runs(ctx, job.Name, api.Window{Limit: 1})
		if err != nil {
			return page, err
		}
		view := model.Job{Name: job.Name, Schedule: job.Schedule.String(), TimeZone: job.Schedule.TimeZone(), Every: job.Schedule.Every().Milliseconds()}
		if next := job.Schedule.Next(time.Now()); !next.IsZero() {
			view.Next = webapi.TimeOf(next)
		}
		if len(runs.Items) > 0 {
			view.Latest = &runs.Items[0]
		}
		page.Items = append(page.Items, view)
	}
	return page, nil
}

// History lists the runs of the named job, newest first.
func (s *Jobs) History(ctx context.Context, name string, w api.Window) (api.Page[model.Run], error) {
	if _, err := s.find(name); err != nil {
		return api.Page[model.Run]{}, err
	}
	return s.db.Runs(ctx, name, w)
}

func (s *Jobs) find(name string) (Job, error) {
	if i := slices.IndexFunc(s.jobs, func(job Job) bool { return job.Name == name }); i >= 0 {
		return s.jobs[i], nil
	}
	return Job{}, model.ErrNoJob
}
