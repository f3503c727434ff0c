// Package findings collects what the doctor finds, with the checks that every backend shares.
package findings

import (
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/internal/message"
)

// A Report collects the findings about one server.
type Report struct {
	Server   string
	Findings []driver.Finding
}

// OK records that a check found nothing wrong.
func (r *Report) OK(check string, detail message.Message) {
	r.add(driver.Healthy, check, detail, message.Message{})
}

// Warn records a [driver.Warning].
func (r *Report) Warn(check string, detail, fix message.Message) {
	r.add(driver.Warning, check, detail, fix)
}

// Danger records a [driver.Danger].
func (r *Report) Danger(check string, detail, fix message.Message) {
	r.add(driver.Danger, check, detail, fix)
}

func (r *Report) add(severity driver.Severity, check string, detail, fix message.Message) {
	values := make(url.Values)
	for _, m := range []message.Message{detail, fix} {
		for name, value := range m.Values {
			values.Set(name, value)
		}
	}
	r.Findings = append(r.Findings, driver.Finding{
		Server: r.Server, Check: check, Severity: severity, Detail: detail.Text, Fix: fix.Text, Code: detail.Code, FixCode: fix.Code, Values: values.Encode(),
	})
}

// The messages that several backends have.
var (
	Answers     = message.New("answers", "it answers")
	Permitted   = message.New("permitted", "the user has all that dlock needs")
	RemoveCause = message.New("fix-cause", "remove that cause; until then, locks fail in the same way")

	checkLoad = message.New("fix-load", "check the network and the server's load")
	runNTP    = message.New("fix-ntp", "run NTP on both machines, and let it slew their clocks rather than step them")
)

// Version returns the message for a server that dlock supports.
func Version(product, version string) message.Message {
	return message.New("version", "{product} {version}", product, version)
}

// slowHandOver is longer than even a waiter that polls should take.
const slowHandOver = 300 * time.Millisecond

// Rehearsed records that a rehearsal and a race for so many keys went well.
func (r *Report) Rehearsed(handOver time.Duration, raced int) {
	r.OK("locking", message.New("rehearsed", "took, renewed, inspected, revoked and handed over a lock"))
	r.OK("exclusion", message.New("raced", "a reader kept a writer out, and two clients that raced for {locks} locks never shared one", raced))
	detail := message.New("handed-over", "a waiter entered {ms} ms after the release", milliseconds(handOver, 1))
	if handOver < slowHandOver {
		r.OK("hand-over", detail)
	} else {
		r.Warn("hand-over", detail, checkLoad)
	}
}

// skewedBy is far more than clocks differ by under NTP.
const skewedBy = time.Second

// Clock records how the store's clock, which read returns, differs from ours.
func (r *Report) Clock(read func() (time.Time, error)) {
	before := time.Now()
	theirs, err := read()
	switch ahead, behind := time.Until(theirs), before.Sub(theirs); {
	case err != nil:
		r.Warn("clock", message.New("unreadable", "it could not be read: {cause}", err), runNTP)
	case ahead > skewedBy:
		r.Warn("clock", message.New("clock-ahead", "it is {by} ahead of this machine's", ahead.Round(time.Second/10)), runNTP)
	case behind > skewedBy:
		r.Warn("clock", message.New("clock-behind", "it is {by} behind this machine's; if it is stepped forward, leases end early", behind.Round(time.Second/10)), runNTP)
	default:
		r.OK("clock", message.New("clock-right", "it is within {by} of this machine's", skewedBy))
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
			r.Warn("latency", message.New("unmeasured", "it could not be measured: {cause}", err), checkLoad)
			return
		}
		times = append(times, time.Since(began))
	}
	slices.Sort(times)
	if median := times[len(times)/2]; median < slowRoundTrip {
		r.OK("latency", message.New("round-trip", "a round trip takes {ms} ms", milliseconds(median, 2)))
	} else {
		r.Warn("latency", message.New("slow-round-trip", "a round trip takes {ms} ms, and so does each hand-over of a lock", milliseconds(median, 2)),
			message.New("fix-distance", "check from the application's own hosts; if it is as slow there, move the server closer or relieve it"))
	}
}

func milliseconds(d time.Duration, decimals int) string {
	return strconv.FormatFloat(d.Seconds()*1000, 'f', decimals, 64)
}
