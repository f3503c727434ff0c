package model

import "github.com/go-dlock/dlock/internal/webapi"

// A Job is work that the service does on a schedule.
type Job struct {
	Name     string      `json:"name"`
	Schedule string      `json:"schedule"`
	Next     webapi.Time `json:"next_at,omitzero"` // 0 if it runs only by hand
	Latest   *Run        `json:"latest_run,omitempty"`
}

// A Run is one time that a job ran.
type Run struct {
	ID          string       `json:"id"`
	Job         string       `json:"job"`
	StartedBy   string       `json:"started_by" db:"started_by"`
	ScheduledAt *webapi.Time `json:"scheduled_at,omitempty" db:"scheduled_at"` // nil if it was started by hand
	StartedAt   webapi.Time  `json:"started_at" db:"started_at"`
	EndedAt     webapi.Time  `json:"ended_at,omitzero" db:"ended_at"`
	Status      RunStatus    `json:"status"`
	Report      string       `json:"report"` // what it did, or why it failed
}

// A RunStatus is where a run stands.
type RunStatus string

// The statuses of a run.
const (
	RunRunning     RunStatus = "running"
	RunSucceeded   RunStatus = "succeeded"
	RunFailed      RunStatus = "failed"
	RunInterrupted RunStatus = "interrupted" // its instance stopped, died or lost the lock
)
