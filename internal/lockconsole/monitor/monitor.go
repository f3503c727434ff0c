// Package monitor keeps what the console shows of locks: a snapshot of the whole
// store that all its viewers share, and a record of this instance's own calls.
package monitor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/internal/lockview"
	"github.com/go-dlock/dlock/internal/parallel"
	"github.com/go-dlock/dlock/internal/webapi"
)

const (
	snapshotEvery  = 2 * time.Second
	diagnosisEvery = 10 * time.Second

	// recheckEvery is the doctor's pace while a server is down or grants no lock.
	recheckEvery = 4 * time.Second

	// historySpan is how far back the charts go.
	historySpan = 5 * time.Minute

	// maxLocks bounds the memory of a snapshot.
	maxLocks = 200_000
)

// A Monitor reads the store only while somebody is looking.
type Monitor struct {
	locks      *dlock.Client
	snapshots  poller[*Snapshot]
	diagnoses  poller[Diagnosis]
	history    []Totals    // only takeSnapshot uses it
	deadlocks  []Graph     // likewise
	isDown     atomic.Bool // as of the last snapshot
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
	m.snapshots = poller[*Snapshot]{ctx: ctx, running: &m.running, every: func(*Snapshot) time.Duration { return snapshotEvery }, read: m.takeSnapshot, late: errLate}
	m.diagnoses = poller[Diagnosis]{ctx: ctx, running: &m.running, every: Diagnosis.lasts, read: m.diagnose}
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

var errLate = &dlock.Error{Op: "list", Err: fmt.Errorf("%w: it is taking too long to answer", dlock.ErrUnavailable)}

// Snapshot returns the latest one, or why there is no current one.
func (m *Monitor) Snapshot(ctx context.Context) (*Snapshot, error) {
	snapshot, err := m.snapshots.latest(ctx)
	if isDown := errors.Is(err, dlock.ErrUnavailable); ctx.Err() == nil && m.isDown.Swap(isDown) != isDown {
		m.diagnoses.discard()
	}
	return snapshot, err
}

// A Diagnosis is the doctor's findings at one time.
type Diagnosis struct {
	At webapi.Time `json:"at"`
	lockview.Diagnosis
}

func (d Diagnosis) lasts() time.Duration {
	if slices.ContainsFunc(d.Findings, func(f lockview.Finding) bool {
		return f.Severity != "ok" && (f.Check == "reachability" || f.Check == "locking")
	}) {
		return recheckEvery
	}
	return diagnosisEvery
}

// Diagnosis returns the latest findings, which are never from before a snapshot showed an outage to begin or end.
func (m *Monitor) Diagnosis(ctx context.Context) (Diagnosis, error) { return m.diagnoses.latest(ctx) }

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
	snapshot.earlier = slices.DeleteFunc(slices.Clone(m.deadlocks), func(g Graph) bool { return time.Since(g.At.UTC()) > keepDeadlocksFor })
	m.deadlocks = snapshot.withOwnDeadlocks()
	return snapshot, nil
}

func (m *Monitor) diagnose(ctx context.Context) (Diagnosis, error) {
	at := webapi.Now()
	findings, err := m.locks.Diagnose(ctx)
	return Diagnosis{at, lockview.NewDiagnosis(findings)}, err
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
