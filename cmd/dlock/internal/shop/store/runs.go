package store

import (
	"cmp"
	"context"

	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/cmd/dlock/internal/database"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/model"
)

// StartRun stores a run, or fails with [api.ErrExists] if the job has run for
// the same scheduled time. The caller holds the job's lock, so any other run
// that is stored as running was interrupted.
func (tx *Tx) StartRun(r model.Run) error {
	if err := tx.Exec(`UPDATE dlock_runs SET status = ? WHERE status = ? AND job = ?`, model.RunInterrupted, model.RunRunning, r.Job); err != nil {
		return err
	}
	return tx.Exec(`INSERT INTO dlock_runs (id, job, started_by, scheduled_at, started_at, ended_at, status, report) VALUES (?, ?, ?, ?, ?, 0, ?, '')`,
		r.ID, r.Job, r.StartedBy, r.ScheduledAt, r.StartedAt, r.Status)
}

// EndRun stores how a run ended.
func (tx *Tx) EndRun(r model.Run) error {
	return tx.Exec(`UPDATE dlock_runs SET status = ?, report = ?, ended_at = ? WHERE id = ?`, r.Status, r.Report, r.EndedAt, r.ID)
}

// Runs lists the runs of a job, newest first.
func (s *Store) Runs(ctx context.Context, job string, w api.Window) (api.Page[model.Run], error) {
	found, err := database.All[model.Run](s.Read(ctx), `SELECT id, job, started_by, scheduled_at, started_at, ended_at, status, report
		FROM dlock_runs WHERE job = ? AND id < ? ORDER BY id DESC LIMIT ?`, job, cmp.Or(w.After, database.AfterEveryID), w.Limit+1)
	for i := range found {
		found[i].ParseReport()
	}
	return api.NewPage(w, found, func(r model.Run) string { return r.ID }), err
}
