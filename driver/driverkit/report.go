package driverkit

import (
	"fmt"
	"slices"
	"time"

	"github.com/go-dlock/dlock/driver"
)

// A Report collects the findings about one server.
type Report struct {
	Server   string
	Findings []driver.Finding
}

// OK records that a check found nothing wrong.
func (r *Report) OK(check, detail string) { r.add(driver.Healthy, check, detail, "") }

// Warn records a [driver.Warning].
func (r *Report) Warn(check, detail, fix string) { r.add(driver.Warning, check, detail, fix) }

// Danger records a [driver.Danger].
func (r *Report) Danger(check, detail, fix string) { r.add(driver.Danger, check, detail, fix) }

func (r *Report) add(severity driver.Severity, check, detail, fix string) {
	r.Findings = append(r.Findings, driver.Finding{Server: r.Server, Check: check, Severity: severity, Detail: detail, Fix: fix})
}

// slowHandOver is longer than even a waiter that polls should take.
const slowHandOver = 300 * time.Millisecond

// Rehearsed records that [Rehearse] and [Race] went well.
func (r *Report) Rehearsed(handOver time.Duration) {
	r.OK("locking", "took, renewed, inspected, revoked and handed over a lock")
	r.OK("exclusion", fmt.Sprintf("a reader kept a writer out, and two clients that raced for %d locks never shared one", RacedKeys))
	detail := fmt.Sprintf("a waiter entered %.1f ms after the release", handOver.Seconds()*1000)
	if handOver < slowHandOver {
		r.OK("hand-over", detail)
	} else {
		r.Warn("hand-over", detail, "check the network and the server's load")
	}
}

// skewedBy is far more than clocks differ by under NTP.
const skewedBy = time.Second

// Clock records how the store's clock, which read returns, differs from ours.
func (r *Report) Clock(read func() (time.Time, error)) {
	before := time.Now()
	theirs, err := read()
	ahead, behind := time.Until(theirs), before.Sub(theirs)
	const fix = "run NTP on both machines, and let it slew their clocks rather than step them"
	switch {
	case err != nil:
		r.Warn("clock", "it could not be read: "+err.Error(), fix)
	case ahead > skewedBy:
		r.Warn("clock", fmt.Sprintf("it is %v ahead of this machine's", ahead.Round(time.Second/10)), fix)
	case behind > skewedBy:
		r.Warn("clock", fmt.Sprintf("it is %v behind this machine's; if it is stepped forward, leases end early", behind.Round(time.Second/10)), fix)
	default:
		r.OK("clock", fmt.Sprintf("it is within %v of this machine's", skewedBy))
	}
}

// slowRoundTrip leaves a hot key about a hundred holders a second.
const slowRoundTrip = 10 * time.Millisecond

// Latency records the median of a few round trips, on a connection that is open.
func (r *Report) Latency(roundTrip func() error) {
	var times []time.Duration
	for first := time.Now(); len(times) < 7 && time.Since(first) < time.Second; {
		began := time.Now()
		if err := roundTrip(); err != nil {
			r.Warn("latency", "it could not be measured: "+err.Error(), "check the network and the server's load")
			return
		}
		times = append(times, time.Since(began))
	}
	slices.Sort(times)
	median := times[len(times)/2]
	detail := fmt.Sprintf("a round trip takes %.2f ms", median.Seconds()*1000)
	if median < slowRoundTrip {
		r.OK("latency", detail)
	} else {
		r.Warn("latency", detail+", and so does each hand-over of a lock",
			"check from the application's own hosts; if it is as slow there, move the server closer or relieve it")
	}
}
