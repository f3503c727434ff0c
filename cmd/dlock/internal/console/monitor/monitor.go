// Package survey is what the console knows about locks: a snapshot of the whole
// store that all its viewers share, and a record of this instance's own calls.
package monitor

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/cmd/dlock/internal/lockview"
)

const (
	snapshotEvery  = 2 * time.Second
	diagnosisEvery = 30 * time.Second

	// historySpan is how far back the charts go.
	historySpan = 5 * time.Minute

	// maxLocks bounds the memory of a snapshot.
	maxLocks = 200_000
)

// A Monitor reads the store only while somebody is looking.
type Monitor struct {
	locks      *dlock.Client
	snapshots  poller[*Snapshot]
	diagnoses  poller[lockview.Diagnosis]
	history    []Totals // only the snapshots' loop uses it
	revoked    revocations
	closeups   closeups
	deadlocked atomic.Pointer[map[string]bool] // the claims of the last snapshot

	stop    context.CancelFunc
	running sync.WaitGroup
}

// New returns a survey of the store behind locks.
func New(locks *dlock.Client) *Monitor {
	life, stop := context.WithCancel(context.Background())
	s := &Monitor{locks: locks, stop: stop, closeups: closeups{byKey: make(map[string]*closeup)}}
	s.snapshots = poller[*Snapshot]{life: life, running: &s.running, every: snapshotEvery, read: s.takeSnapshot}
	s.diagnoses = poller[lockview.Diagnosis]{life: life, running: &s.running, every: diagnosisEvery, read: s.diagnose}
	return s
}

// Close interrupts the readings under way, and waits for them.
func (s *Monitor) Close() {
	// Under both locks, so that no loop can start once we wait.
	s.snapshots.mu.Lock()
	s.diagnoses.mu.Lock()
	s.stop()
	s.diagnoses.mu.Unlock()
	s.snapshots.mu.Unlock()
	s.running.Wait()
}

// Snapshot returns the latest one, or why the latest attempt failed.
func (s *Monitor) Snapshot(ctx context.Context) (*Snapshot, error) { return s.snapshots.latest(ctx) }

// Diagnosis returns the doctor's findings of the last half minute.
func (s *Monitor) Diagnosis(ctx context.Context) (lockview.Diagnosis, error) {
	return s.diagnoses.latest(ctx)
}

// NoteRevoked shows a claim as revoked at once, even in a snapshot from before.
func (s *Monitor) NoteRevoked(claimID string) { s.revoked.add(claimID) }

func (s *Monitor) takeSnapshot(ctx context.Context) (*Snapshot, error) {
	s.revoked.forgetOld()
	page, err := s.locks.List(ctx, dlock.Query{Limit: maxLocks})
	if err != nil {
		return nil, err
	}
	snapshot := newSnapshot(page, &s.revoked)
	s.deadlocked.Store(new(snapshot.deadlockedClaims()))
	s.history = append(slices.DeleteFunc(s.history, func(t Totals) bool { return time.Since(t.At.UTC()) > historySpan }), snapshot.totals)
	snapshot.history = slices.Clone(s.history)
	return snapshot, nil
}

func (s *Monitor) diagnose(ctx context.Context) (lockview.Diagnosis, error) {
	findings, err := s.locks.Diagnose(ctx)
	return lockview.NewDiagnosis(findings), err
}

// revocations are the claims that this instance has lately revoked.
type revocations struct {
	at sync.Map // claim's id to time.Time
}

func (r *revocations) add(claimID string) { r.at.Store(claimID, time.Now()) }

func (r *revocations) has(claimID string) bool {
	_, found := r.at.Load(claimID)
	return found
}

func (r *revocations) forgetOld() {
	for id, at := range r.at.Range {
		if time.Since(at.(time.Time)) > historySpan {
			r.at.Delete(id)
		}
	}
}
