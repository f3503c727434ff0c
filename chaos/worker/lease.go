//go:build unix

package main

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/chaos/history"
)

// A recordedLease is a lease, and its records in the history: one for each key.
type recordedLease struct {
	*dlock.Lease
	worker  *worker
	records []history.Lease
	seenAt  history.Time // the last time that Err was nil
}

// take returns nil if it gets no lease. It mostly waits, but may try once, or give up at any moment.
func (w *worker) take(ctx context.Context, random *rand.Rand, locker *dlock.Locker, kind history.Lease) *recordedLease {
	acquire := locker.Lock
	switch random.IntN(20) {
	case 0:
		acquire = locker.TryLock
	case 1:
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(random.Int64N(int64(5*time.Millisecond))))
		defer cancel()
	}
	kind.Worker, kind.Asked = w.Worker, history.Now()
	lease, err := acquire(ctx)
	if w.failed(ctx, err) {
		return nil
	}
	return w.granted(lease, kind)
}

// failed records an error that no fault explains.
func (w *worker) failed(ctx context.Context, err error) bool {
	if err == nil {
		return false
	}
	if ctx.Err() == nil && !errors.Is(err, dlock.ErrBusy) && !errors.Is(err, dlock.ErrUnavailable) && !errors.Is(err, dlock.ErrLost) {
		w.anomaly("%v", err)
	}
	sleep(ctx, time.Millisecond)
	return true
}

func (w *worker) granted(lease *dlock.Lease, kind history.Lease) *recordedLease {
	kind.Granted = history.Now()
	t := &recordedLease{Lease: lease, worker: w}
	for _, key := range lease.Keys() {
		kind.ID, kind.Key = rand.Uint64(), key
		kind.Token, _ = lease.TokenFor(key)
		t.records = append(t.records, kind)
	}
	t.vouch()
	return t
}

// vouch records how long dlock says that the lease lasts, in case the process is killed.
func (t *recordedLease) vouch() {
	if until := max(t.seenAt, history.At(t.ValidUntil())); until != t.records[0].Until {
		t.write(until, false)
	}
}

func (t *recordedLease) isValid() bool {
	now := history.Now()
	if t.Err() != nil {
		return false
	}
	t.seenAt = now
	return true
}

// work lasts for d, even once the lease is lost, as a handler that ignores its context would.
func (t *recordedLease) work(ctx context.Context, d time.Duration) {
	for end := time.Now().Add(d); time.Now().Before(end) && ctx.Err() == nil; {
		sleep(ctx, min(time.Until(end), 20*time.Millisecond))
		t.isValid()
		t.vouch()
	}
}

// end writes before it unlocks, or a kill in between would leave a promise that was given back.
func (t *recordedLease) end() {
	if t.isValid() {
		t.write(t.seenAt, false)
	} else {
		t.write(max(t.seenAt, history.At(t.ValidUntil())), true)
	}
	_ = t.Unlock() // the history shows whether a loss or an outage did harm
}

func (t *recordedLease) write(until history.Time, lost bool) {
	for i := range t.records {
		t.records[i].Until, t.records[i].Lost = until, lost
		t.worker.record(history.Event{Lease: &t.records[i]})
	}
}
