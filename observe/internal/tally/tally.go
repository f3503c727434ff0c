// Package tally sorts calls for locks into a bounded number of series, and
// keeps track of those under way, for the metrics packages.
package tally

import (
	"container/list"
	"maps"
	"slices"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/go-dlock/dlock"
)

// The bounds on the groups that a user's function names.
const (
	MaxGroups     = 100
	MaxGroupBytes = 100
)

// The groups that no function names.
const (
	all   = "all"   // there is no function
	other = "other" // its answer is empty, invalid, or past a bound
	mixed = "mixed" // a call's keys are in several groups
)

// The outcomes of a wait, and the causes of a loss, that package dlock has today.
var (
	Outcomes = []string{"acquired", "busy", "timeout", "cancelled", "unavailable", "deadlock", "conflict", "lost", "closed", "invalid"}
	Causes   = []string{"revoked", "max_hold", "expired", "vanished", "closed"}
)

// Buckets are in seconds, from a round trip on one host to a long job.
var Buckets = []float64{0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800}

// A Table has a series for each group and kind of lock that has been used. T is
// what a metrics package keeps with each.
type Table[T any] struct {
	group   func(key string) string
	prepare func(group, kind string) T

	mu     sync.RWMutex
	series map[name]*Series[T]
	groups map[string]bool
}

type name struct{ group, kind string }

// NewTable returns an empty table. group may be nil.
func NewTable[T any](group func(key string) string, prepare func(group, kind string) T) *Table[T] {
	return &Table[T]{group: group, prepare: prepare, series: make(map[name]*Series[T]), groups: make(map[string]bool)}
}

// SeriesOf returns the series that call belongs to.
func (t *Table[T]) SeriesOf(call dlock.Call) *Series[T] {
	n := name{t.groupOf(call.Keys), call.Kind}
	t.mu.RLock()
	s := t.series[t.bounded(n)]
	t.mu.RUnlock()
	if s != nil {
		return s
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	n = t.bounded(n)
	if t.series[n] == nil {
		t.series[n] = &Series[T]{Group: n.group, Kind: n.kind, Prepared: t.prepare(n.group, n.kind)}
		t.groups[n.group] = true
	}
	return t.series[n]
}

func (t *Table[T]) bounded(n name) name {
	if !t.groups[n.group] && len(t.groups) >= MaxGroups {
		n.group = other
	}
	return n
}

func (t *Table[T]) groupOf(keys []string) string {
	if t.group == nil {
		return all
	}
	var group string
	for i, key := range keys {
		if next := t.group(key); i == 0 {
			group = next
		} else if next != group {
			return mixed
		}
	}
	if group == "" || len(group) > MaxGroupBytes || !utf8.ValidString(group) {
		return other
	}
	return group
}

// All returns the series so far.
func (t *Table[T]) All() []*Series[T] {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return slices.Collect(maps.Values(t.series))
}

// A Series is the calls of one group and kind.
type Series[T any] struct {
	Group, Kind      string
	Prepared         T
	Waiting, Holding Roster
}

// Follow counts a call as waiting and then as holding, and passes its results on.
func (s *Series[T]) Follow(waited, held func(dlock.Result)) dlock.Trace {
	place := s.Waiting.join()
	return dlock.Trace{
		Waited: func(r dlock.Result) {
			s.Waiting.leave(place)
			if r.Err == nil {
				place = s.Holding.join()
			}
			waited(r)
		},
		Held: func(r dlock.Result) {
			s.Holding.leave(place)
			held(r)
		},
	}
}

// A Roster has the calls that are in one state. A histogram hears of a call only
// when it ends, and so never of one that is stuck.
type Roster struct {
	mu    sync.Mutex
	since list.List // of time.Time, oldest first
}

func (r *Roster) join() *list.Element {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.since.PushBack(time.Now())
}

func (r *Roster) leave(place *list.Element) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.since.Remove(place)
}

// Read returns how many calls there are, and how long the oldest has been there.
func (r *Roster) Read() (calls int, longest time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if oldest := r.since.Front(); oldest != nil {
		longest = time.Since(oldest.Value.(time.Time))
	}
	return r.since.Len(), longest
}
