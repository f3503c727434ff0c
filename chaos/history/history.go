// Package history holds what the workers of a run believed, and finds what
// contradicts dlock's promises.
package history

import (
	"fmt"
	"slices"
	"time"
)

// A Time is on the system's monotonic clock, which all processes share.
type Time time.Duration

// Add returns t + d.
func (t Time) Add(d time.Duration) Time { return t + Time(d) }

func (t Time) String() string { return fmt.Sprintf("%.6f", time.Duration(t).Seconds()) }

// A Lease is one grant of one key.
type Lease struct {
	ID     uint64
	Worker int
	Key    string
	Shared bool `json:",omitempty"`
	Limit  int  `json:",omitempty"` // if it is a permit
	Local  bool `json:",omitempty"` // it may have been handed over without the store
	Token  int64

	Asked, Granted Time // just before the call, and just after

	// Until is the last moment for which dlock vouched for it: by ValidUntil, or
	// by Err being nil. It is no later than the start of the call to Unlock.
	Until Time
	Lost  bool `json:",omitempty"`
}

func (l *Lease) isExclusive() bool { return !l.Shared && l.Limit == 0 }

func (l *Lease) wasValid() bool { return l.Until > l.Granted }

func (l *Lease) String() string {
	return fmt.Sprintf("worker %d's lease %x (token %d, valid from %v to %v)", l.Worker, l.ID, l.Token, l.Granted, l.Until)
}

// An Increment is one attempt to add one to the fenced counter.
type Increment struct {
	ID               uint64
	Worker           int
	Called, Returned Time // Returned is 0 if the worker never learnt the outcome
	Committed        bool `json:",omitempty"`
	Stale            bool `json:",omitempty"` // the fence refused it
}

// A Call is one of a guard's: idempotent work that has started, or one instance's try at a scheduled time.
type Call struct {
	ID           uint64
	Worker       int
	Key          string
	Scheduled    bool `json:",omitempty"`
	Began, Ended Time // Ended is 0 if the worker died first
	Ran          bool `json:",omitempty"`
	Failed       bool `json:",omitempty"` // the guard returned an error
}

// An Event is a worker's latest word on something. It replaces any earlier one with its ID.
type Event struct {
	Lease     *Lease     `json:",omitempty"`
	Increment *Increment `json:",omitempty"`
	Call      *Call      `json:",omitempty"`
	Warning   string     `json:",omitempty"` // the key of idempotent work that was logged
	Anomaly   string     `json:",omitempty"` // something that the worker knows to be wrong
}

// An Episode is some faults that overlap.
type Episode struct {
	Faults        []string
	Began, Healed Time
	Effect        Effect // of its fault of the store, if it has one
	Victims       []int
}

// An Effect is what a fault of the store may do, by the docs.
type Effect uint8

// The effects. Each allows all that those before it do.
const (
	Harmless     Effect = iota // every lease lasts, but for those of the episode's victims
	Outage                     // leases may be lost
	LosesRecords               // the guards' records may be lost
	EndsLeases                 // the store's clock leaps, so only the fence excludes until holders have noticed
)

// during reports whether an episode with such an effect, or a worse one, touches the time between from and to.
func (h *History) during(effect Effect, from, to Time) bool {
	return slices.ContainsFunc(h.Episodes, func(e Episode) bool { return e.Effect >= effect && from <= e.Healed && e.Began <= to })
}

// A Kill is the death of a worker.
type Kill struct {
	Worker int
	At     Time
}

// A History is one run.
type History struct {
	Leases     map[uint64]*Lease
	Increments map[uint64]*Increment
	Calls      map[uint64]*Call
	Warnings   map[string]bool
	Kills      []Kill
	Anomalies  []string
	Episodes   []Episode

	// These are read once the run is over.
	Ended     Time
	Written   map[uint64]int64 // what each increment that was committed wrote
	Counter   int64
	Leftovers []string
}

// New returns an empty history.
func New() *History {
	return &History{
		Leases: make(map[uint64]*Lease), Increments: make(map[uint64]*Increment), Calls: make(map[uint64]*Call),
		Warnings: make(map[string]bool), Written: make(map[uint64]int64),
	}
}

// Add records e.
func (h *History) Add(e Event) {
	switch {
	case e.Lease != nil:
		h.Leases[e.Lease.ID] = e.Lease
	case e.Increment != nil:
		h.Increments[e.Increment.ID] = e.Increment
	case e.Call != nil:
		h.Calls[e.Call.ID] = e.Call
	case e.Warning != "":
		h.Warnings[e.Warning] = true
	default:
		h.Anomalies = append(h.Anomalies, e.Anomaly)
	}
}
