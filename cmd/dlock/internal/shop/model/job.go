package model

import (
	"strings"

	"github.com/go-dlock/dlock/internal/message"
	"github.com/go-dlock/dlock/internal/webapi"
)

// A Job is work that the service does on a schedule.
type Job struct {
	Name     string      `json:"name"`
	Schedule string      `json:"schedule"`
	TimeZone string      `json:"time_zone,omitempty"` // of a crontab's line
	Every    int64       `json:"every_ms,omitempty"`  // if it is "@every"
	Next     webapi.Time `json:"next_at,omitzero"`    // 0 if it runs only by hand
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

	Message *message.Message `json:"message,omitempty" db:"-"` // of Report
}

// The forms of a report.
var (
	OrdersCancelled = message.NewForm("report-cancelled", "orders cancelled: {orders}")
	NoCache         = message.NewForm("report-no-cache", "there is no cache without Redis")
	EntriesRebuilt  = message.NewForm("report-rebuilt", "entries rebuilt: {entries}")
	NothingDeleted  = message.NewForm("report-nothing-deleted", "nothing deleted")
	RecordsDeleted  = message.NewForm("report-deleted", "deleted {orders} orders, {runs} runs, {entries} audit entries and {fences} fences")
)

// ParseReport sets r.Message. A failure follows the report after a semicolon.
func (r *Run) ParseReport() {
	report, cause, failed := strings.Cut(r.Report, "; ")
	r.Message = message.Parse(report, OrdersCancelled, NoCache, EntriesRebuilt, NothingDeleted, RecordsDeleted)
	if failed && r.Message != nil {
		r.Message.Values["cause"] = cause
	}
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
