package dlocksql

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/go-dlock/dlock/internal/sqlcall"
)

const (
	// Waiters are polled for at pauses from briefPause, just after one of their
	// keys has changed hands, up to longPause.
	briefPause = 2 * time.Millisecond
	longPause  = 43 * time.Millisecond

	// idlePause is between looks at holders, which may have been revoked.
	idlePause = 250 * time.Millisecond

	// A backend sweeps every sweepEvery, until it has been unused for sweepFor.
	sweepEvery, sweepFor = 10 * time.Second, time.Minute

	// pollBatch is the most keys to read, or waiters to renew, in one statement.
	pollBatch = 1024
)

// poll is the backend's one goroutine. It does for all claims what a server with messages would.
func (b *Backend) poll() {
	var checkedAt, sweptAt time.Time
	pause, polledAt := longPause, time.Now()
	for timer := time.NewTimer(idlePause); ; {
		waiters, moved := b.waiting.takeMoved()
		if moved {
			pause = briefPause
		}
		if waiters {
			timer.Reset(time.Until(polledAt.Add(pause)))
		} else {
			timer.Reset(time.Until(polledAt.Add(idlePause)))
		}
		select {
		case <-b.life.Done():
			return
		case <-b.waiting.wake:
			continue
		case <-timer.C:
		}
		pause, polledAt = min(pause*3/2, longPause), time.Now()

		var holders []*claim
		if !waiters || time.Since(checkedAt) >= idlePause {
			holders, checkedAt = b.someHolders(), polledAt
		}
		b.waiting.setFailure(b.pollOnce(holders))
		if time.Since(sweptAt) >= sweepEvery && time.Since(time.Unix(b.usedAt.Load(), 0)) < sweepFor {
			var more bool
			_, _ = b.call(func(s *sqlcall.Session) (err error) { // whoever comes next will sweep too
				more, err = sweep(s)
				return err
			})
			if !more {
				sweptAt = time.Now()
			}
		}
	}
}

// someHolders returns as many as one statement takes. Any others learn of a revocation when they renew.
func (b *Backend) someHolders() (holders []*claim) {
	for c := range b.holders.Range {
		holders = append(holders, c.(*claim))
		if len(holders) == pollBatch {
			break
		}
	}
	return holders
}

func (b *Backend) pollOnce(holders []*claim) (failure error) {
	renewals, versions := b.waiting.plan()
	for batch := range slices.Chunk(renewals, pollBatch) {
		failure = cmp.Or(failure, b.writeAll(batch)[0].err)
	}
	for _, c := range holders {
		if known, listed := versions[c.req.Key]; listed && known != c.version.Load() {
			versions[c.req.Key] = 0
		} else {
			versions[c.req.Key] = c.version.Load()
		}
	}
	for keys := range slices.Chunk(slices.Collect(maps.Keys(versions)), pollBatch) {
		known := make([]int64, len(keys))
		for i, key := range keys {
			known[i] = versions[key]
		}
		var rows map[string]*row
		if _, err := b.call(func(s *sqlcall.Session) (err error) {
			rows, err = read(s, keys, known...)
			return err
		}); err != nil {
			return err
		}
		b.waiting.update(rows, nil)
		for _, c := range holders {
			if r := rows[c.req.Key]; r != nil {
				c.check(r)
			}
		}
	}
	return failure
}
