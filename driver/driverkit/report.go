package driverkit

import (
	"time"

	"github.com/go-dlock/dlock/internal/findings"
	"github.com/go-dlock/dlock/internal/message"
)

// A Report collects the Findings about one Server.
type Report findings.Report

func (r *Report) inner() *findings.Report { return (*findings.Report)(r) }

// OK records that a check found nothing wrong.
func (r *Report) OK(check, detail string) { r.inner().OK(check, message.Plain(detail)) }

// Warn records a warning.
func (r *Report) Warn(check, detail, fix string) {
	r.inner().Warn(check, message.Plain(detail), message.Plain(fix))
}

// Danger records a danger.
func (r *Report) Danger(check, detail, fix string) {
	r.inner().Danger(check, message.Plain(detail), message.Plain(fix))
}

// Rehearsed records that [Rehearse] and [Race] went well.
func (r *Report) Rehearsed(handOver time.Duration) { r.inner().Rehearsed(handOver, RacedKeys) }

// Clock records how the store's clock, which read returns, differs from ours.
func (r *Report) Clock(read func() (time.Time, error)) { r.inner().Clock(read) }

// Latency records the median of a few round trips, on a connection that is open.
func (r *Report) Latency(roundTrip func() error) { r.inner().Latency(roundTrip) }
