// Package monitor keeps what the console shows of locks: a snapshot of the whole
// store that all its viewers share, and a record of this instance's own calls.
package monitor

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/internal/lockview"
	"github.com/go-dlock/dlock/internal/parallel"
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
	history    []Totals // only takeSnapshot uses it
	revoked    revocations
	watched    watchList
	deadlocked atomic.Pointer[map[string]bool] // the claims of the last snapshot

	stop    context.CancelFunc
	running parallel.Group
}

// New returns a monitor of the store behind locks.
func New(locks *dlock.Client) *Monitor {
	ctx, stop := context.WithCancel(context.Background())
	m := &Monitor{locks: locks, stop: stop, watched: watchList{byKey: make(map[string]*watchedLock)}}
	m.snapshots = poller[*Snapshot]{ctx: ctx, running: &m.running, every: snapshotEvery, read: m.takeSnapshot}
	m.diagnoses = poller[lockview.Diagnosis]{ctx: ctx, running: &m.running, every: diagnosisEvery, read: m.diagnose}
	return m
}

// Close interrupts the readings under way, and waits for them.
func (m *Monitor) Close() {
	// Under both locks, or a poller could see that it is not stopped, and start after Wait has returned.
	m.snapshots.mu.Lock()
	m.diagnoses.mu.Lock()
	m.stop()
	m.diagnoses.mu.Unlock()
	m.snapshots.mu.Unlock()
	m.running.Wait()
}

// Snapshot returns the latest one, or why the latest attempt failed.
func (m *Monitor) Snapshot(ctx context.Context) (*Snapshot, error) { return m.snapshots.latest(ctx) }

// Diagnosis returns the doctor's findings of the last half minute.
func (m *Monitor) Diagnosis(ctx context.Context) (lockview.Diagnosis, error) {
	return m.diagnoses.latest(ctx)
}

// MarkRevoked shows a claim as revoked at once, even in a snapshot from before.
func (m *Monitor) MarkRevoked(claimID string) { m.revoked.add(claimID) }

func (m *Monitor) takeSnapshot(ctx context.Context) (*Snapshot, error) {
	m.revoked.forgetOld()
	page, err := m.locks.List(ctx, dlock.Query{Limit: maxLocks})
	if err != nil {
		return nil, err
	}
	snapshot := newSnapshot(page, &m.revoked)
	deadlocked := snapshot.deadlockedClaims()
	m.deadlocked.Store(&deadlocked)
	m.history = append(slices.DeleteFunc(m.history, func(t Totals) bool { return time.Since(t.At.UTC()) > historySpan }), snapshot.totals)
	snapshot.history = slices.Clone(m.history)
	return snapshot, nil
}

func (m *Monitor) diagnose(ctx context.Context) (lockview.Diagnosis, error) {
	findings, err := m.locks.Diagnose(ctx)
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
