package monitor

import (
	"context"
	"sync"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/internal/webapi"
)

// step is the time that one point of a chart stands for.
const step = 2 * time.Second

// An Activity is a [dlock.Observer] that remembers the last minutes of an instance's own calls.
type Activity struct {
	since time.Time

	mu   sync.Mutex
	ring [historySpan/step + 1]interval
}

type interval struct {
	number                 int64 // of steps from since
	granted, failed, lost  int
	totalWait, longestWait time.Duration // of those granted
}

// NewActivity returns a record that starts now.
func NewActivity() *Activity { return &Activity{since: time.Now()} }

// Observe implements [dlock.Observer].
func (a *Activity) Observe(context.Context, dlock.Call) dlock.Trace {
	return dlock.Trace{Waited: a.waited, Held: a.held}
}

func (a *Activity) waited(r dlock.Result) {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch in := a.interval(a.now()); r.Outcome {
	case "acquired":
		in.granted, in.totalWait, in.longestWait = in.granted+1, in.totalWait+r.Took, max(in.longestWait, r.Took)
	case "busy", "cancelled": // the caller chose not to wait, or to stop
	default:
		in.failed++
	}
}

func (a *Activity) held(r dlock.Result) {
	if r.Err != nil {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.interval(a.now()).lost++
	}
}

func (a *Activity) now() int64 { return int64(time.Since(a.since) / step) }

func (a *Activity) interval(number int64) *interval {
	in := &a.ring[number%int64(len(a.ring))]
	if in.number != number {
		*in = interval{number: number}
	}
	return in
}

// A Sample is the calls whose wait or hold ended in one step.
type Sample struct {
	At          webapi.Time `json:"at"` // its end
	Seconds     float64     `json:"seconds"`
	Granted     int         `json:"granted"`
	Failed      int         `json:"failed"` // waits
	Lost        int         `json:"lost"`   // leases
	MeanWait    float64     `json:"mean_wait_ms"`
	LongestWait float64     `json:"longest_wait_ms"`
}

// Samples returns the steps that are over, oldest first.
func (a *Activity) Samples() []Sample {
	a.mu.Lock()
	defer a.mu.Unlock()
	samples, now := []Sample{}, a.now()
	for number := max(0, now-int64(len(a.ring))+1); number < now; number++ {
		in := a.interval(number)
		samples = append(samples, Sample{
			At: webapi.TimeOf(a.since.Add(time.Duration(number+1) * step)), Seconds: step.Seconds(), Granted: in.granted, Failed: in.failed, Lost: in.lost,
			MeanWait: webapi.Milliseconds(in.totalWait / time.Duration(max(in.granted, 1))), LongestWait: webapi.Milliseconds(in.longestWait),
		})
	}
	return samples
}
