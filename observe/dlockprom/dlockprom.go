// Package dlockprom gives Prometheus the metrics of a dlock client: waits, holds,
// losses and connections. docs/operations.md lists them.
package dlockprom

import (
	"cmp"
	"context"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/observe/internal/tally"
)

// Config holds an Observer's settings.
type Config struct {
	// Group gives the label "group" for a key, such as "stock" for "stock:42".
	// A key itself is never a label. Without Group, every call is in "all".
	//
	// A call whose keys differ is in "mixed". It is in "other" if the name is
	// empty, not UTF-8 or over 100 bytes, or comes after the first 100.
	Group func(key string) string
}

// An Observer is both a [dlock.Observer] and a [prometheus.Collector]. For the
// observers of several clients, give each a label with [prometheus.WrapRegistererWith].
type Observer struct {
	pooled driver.Pooled // nil if the backend has no pool
	table  *tally.Table[durations]

	waits, losses        *prometheus.CounterVec
	waitTimes, holdTimes *prometheus.HistogramVec
}

type durations struct{ wait, hold prometheus.Observer }

// New returns an Observer for a client on backend, whose connections it reports
// too. A nil cfg means the defaults.
func New(backend driver.Backend, cfg *Config) *Observer {
	counter := func(name, help, label string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{"group", "kind", label})
	}
	histogram := func(name, help string) *prometheus.HistogramVec {
		return prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: tally.Buckets}, []string{"group", "kind"})
	}
	o := &Observer{
		waits:     counter("dlock_waits_total", "Calls for a lock, by how their wait ended.", "outcome"),
		losses:    counter("dlock_losses_total", "Leases that ended before they were unlocked.", "cause"),
		waitTimes: histogram("dlock_wait_duration_seconds", "How long calls waited, whatever the outcome."),
		holdTimes: histogram("dlock_hold_duration_seconds", "How long leases were held."),
	}
	o.pooled, _ = backend.(driver.Pooled)
	o.table = tally.NewTable(cmp.Or(cfg, &Config{}).Group, o.prepare)
	return o
}

// prepare starts each counter at 0, or increase() would miss its first event.
func (o *Observer) prepare(group, kind string) durations {
	for _, outcome := range tally.Outcomes {
		o.waits.WithLabelValues(group, kind, outcome)
	}
	for _, cause := range tally.Causes {
		o.losses.WithLabelValues(group, kind, cause)
	}
	return durations{o.waitTimes.WithLabelValues(group, kind), o.holdTimes.WithLabelValues(group, kind)}
}

// Observe implements [dlock.Observer].
func (o *Observer) Observe(_ context.Context, call dlock.Call) dlock.Trace {
	s := o.table.SeriesOf(call)
	return s.Follow(func(r dlock.Result) {
		o.waits.WithLabelValues(s.Group, s.Kind, r.Outcome).Inc()
		s.Prepared.wait.Observe(r.Took.Seconds())
	}, func(r dlock.Result) {
		s.Prepared.hold.Observe(r.Took.Seconds())
		if r.Err != nil {
			o.losses.WithLabelValues(s.Group, s.Kind, r.Outcome).Inc()
		}
	})
}
