package contention

import (
	"errors"
	"slices"
	"time"

	hdrhistogram "github.com/HdrHistogram/hdrhistogram-go"

	"github.com/go-dlock/dlock"
)

// A Result is what a test measured. Its times are in milliseconds.
type Result struct {
	Workers int     `json:"workers"`
	Clients int     `json:"clients"`
	Keys    int     `json:"keys"`
	Hold    float64 `json:"hold_ms"`
	Took    float64 `json:"duration_ms"`

	Grants     int64   `json:"grants"`
	Throughput float64 `json:"grants_per_second"`
	P50        float64 `json:"p50_wait_ms"`
	P99        float64 `json:"p99_wait_ms"`
	Worst      float64 `json:"worst_wait_ms"` // even one that was still going on at the end
	Fairness   float64 `json:"fairness"`      // Jain's index of the workers' grants
	Busy       float64 `json:"busy"`          // the share of the time that the average key was held

	Errors     int64    `json:"errors"`
	FirstError string   `json:"first_error,omitempty"`
	Overlaps   int64    `json:"overlaps"` // grants of a key that another worker was still holding
	Histogram  []Bucket `json:"histogram"`
}

// A Bucket counts the waits that were longer than the previous one's bound, and up to its own.
type Bucket struct {
	UpTo  float64 `json:"up_to_ms"`
	Waits int64   `json:"waits"`
}

const longestWait = 24 * time.Hour

type stats struct {
	waits      *hdrhistogram.Histogram // in microseconds
	byWorker   []float64
	worst      time.Duration
	held       time.Duration
	overlaps   int64
	errors     int64
	firstError string
}

func newStats(workers int) stats {
	return stats{waits: hdrhistogram.New(1, longestWait.Microseconds(), 3), byWorker: make([]float64, workers)}
}

func (s *stats) grant(worker int, waited, held time.Duration, overlaps bool) {
	_ = s.waits.RecordValue(min(waited, longestWait).Microseconds()) // which is in range
	s.byWorker[worker]++
	s.worst, s.held = max(s.worst, waited), s.held+held
	if overlaps {
		s.overlaps++
	}
}

// outageAfter is how long the store must have left an interrupted wait unanswered for that to count as an error.
const outageAfter = time.Second

// interrupted counts a wait that the end of the test interrupted, or starvation and outages would not show.
func (s *stats) interrupted(waited time.Duration, err error) {
	s.worst = max(s.worst, waited)
	if waited > outageAfter && errors.Is(err, dlock.ErrUnavailable) {
		s.fail(err)
	}
}

func (s *stats) fail(err error) {
	s.errors++
	if s.errors == 1 {
		s.firstError = err.Error()
	}
}

func millis(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

func (s *stats) result(plan Plan, clients int, took time.Duration) Result {
	worst := millis(s.worst)
	percentile := func(p float64) float64 { return min(float64(s.waits.ValueAtPercentile(p))/1000, worst) }
	return Result{
		Workers: plan.Workers, Clients: clients, Keys: plan.Keys, Hold: millis(plan.Hold), Took: millis(took),
		Grants: s.waits.TotalCount(), Throughput: float64(s.waits.TotalCount()) / max(took.Seconds(), 1e-9),
		P50: percentile(50), P99: percentile(99), Worst: worst,
		Fairness: jain(s.byWorker), Busy: min(1, s.held.Seconds()/max(took.Seconds(), 1e-9)/float64(plan.Keys)),
		Errors: s.errors, FirstError: s.firstError, Overlaps: s.overlaps, Histogram: s.histogram(),
	}
}

// jain is 1 if all shares are equal, 1/n if one of n has everything, and 0 if there is nothing.
func jain(shares []float64) float64 {
	var sum, squares float64
	for _, share := range shares {
		sum, squares = sum+share, squares+share*share
	}
	return sum * sum / max(float64(len(shares))*squares, 1)
}

// histogram has bounds of 1, 2 and 5 times the powers of ten, from the shortest wait's to the longest's.
func (s *stats) histogram() []Bucket {
	buckets, bars := []Bucket{}, slices.DeleteFunc(s.waits.Distribution(), func(bar hdrhistogram.Bar) bool { return bar.Count == 0 })
	for decade := int64(10); len(bars) > 0; decade *= 10 {
		for _, micros := range []int64{decade, 2 * decade, 5 * decade} {
			bucket, isLeft := Bucket{UpTo: float64(micros) / 1000}, len(bars) > 0
			for ; len(bars) > 0 && bars[0].From <= micros; bars = bars[1:] {
				bucket.Waits += bars[0].Count
			}
			if isLeft && (bucket.Waits > 0 || len(buckets) > 0) {
				buckets = append(buckets, bucket)
			}
		}
	}
	return buckets
}
