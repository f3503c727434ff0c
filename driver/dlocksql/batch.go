package dlocksql

import (
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/driverkit"
	"github.com/go-dlock/dlock/internal/sqlcall"
)

var errNoAnswer = fmt.Errorf("%w: the database has not answered", driver.ErrUnavailable)

// An op is one entry for one key's log.
type op struct {
	key, entry string
	lasts      time.Duration
	waiter     *claim // of a join, or of a renewal in the queue
	joins      bool
	alone      *deletion // of a leave, if its claim had the row to itself when last seen
	report     func(*op)

	madeAt time.Time
	taken  atomic.Bool // to be sent, or withdrawn

	// The result.
	sentAt   time.Time // zero if it never was
	row      *row      // after the entry
	found    bool      // a leave or a revoke may have found its claim
	repeated bool      // a copy went unanswered
	err      error
}

// Withdraw implements [driverkit.Withdrawer].
func (o *op) Withdraw() bool { return !o.taken.Swap(true) }

// fate is for an op that has failed.
func (o *op) fate() driverkit.Fate {
	switch {
	case o.repeated:
		return driverkit.MayYetRun
	case o.sentAt.IsZero():
		return driverkit.NeverRan
	default:
		return driverkit.MayHaveRun
	}
}

// newBatcher takes a function that gives ops their results, and returns those that have one.
func (b *Backend) newBatcher(calls int, run func([]*op) []*op) *driverkit.Batcher[*op] {
	return driverkit.NewBatcher(b.life, driverkit.BatchConfig[*op]{
		MaxSize: maxBatch, MaxCalls: calls, KeepSender: calls == 1, Report: func(o *op) { o.report(o) },
		Send: func(batch []*op) (answered []*op) {
			batch = slices.DeleteFunc(batch, func(o *op) bool {
				withdrawn, overdue := o.taken.Swap(true), time.Since(o.madeAt) > callTimeout
				if overdue && !withdrawn { // or an outage would leave an ever longer backlog
					o.err, answered = errNoAnswer, append(answered, o)
				}
				return withdrawn || overdue
			})
			if len(batch) == 0 {
				return answered
			}
			return append(answered, run(batch)...)
		},
	})
}

// callFor is like call, and notes in ops that they were sent, and what went wrong.
func (b *Backend) callFor(ops []*op, fn func(*sqlcall.Session) error) bool {
	var sentAt time.Time
	repeated, err := b.call(func(s *sqlcall.Session) error {
		sentAt = time.Now()
		return fn(s)
	})
	for _, o := range ops {
		o.repeated, o.err = o.repeated || repeated, err
		if !sentAt.IsZero() {
			o.sentAt = sentAt
		}
	}
	return err == nil
}

// deleteRows releases claims by deleting their rows, which saves a statement. A
// leave whose row has changed goes on to be appended after all.
func (b *Backend) deleteRows(leaves []*op) (answered []*op) {
	deletions, keys := make([]deletion, len(leaves)), make([]string, len(leaves))
	for i, o := range leaves {
		deletions[i], keys[i] = *o.alone, o.key
	}
	var deleted int64
	var rows map[string]*row
	if !b.callFor(leaves, func(s *sqlcall.Session) error {
		n, err := deleteAll(s, deletions)
		deleted += n
		if err == nil && 0 < deleted && deleted < int64(len(leaves)) { // MySQL cannot say which
			rows, err = read(s, keys)
		}
		return err
	}) {
		return leaves
	}
	return slices.DeleteFunc(leaves, func(o *op) bool {
		r := rows[o.key]
		o.found = deleted > 0 && (r == nil || (r.lock != nil && !r.hasToken(o.alone.lastToken)))
		if o.found {
			return false
		}
		o.taken.Store(false)
		b.changes.Submit(o)
		return true
	})
}

func (r *row) hasToken(token int64) bool {
	return slices.ContainsFunc(r.claims[:r.holders], func(m *member) bool { return m.token == token })
}

// writeAll appends ops, tells the waiters what it sees, and tidies the rows.
func (b *Backend) writeAll(ops []*op) []*op {
	additions := make(map[string]addition, len(ops))
	for _, o := range ops {
		a := additions[o.key]
		additions[o.key] = addition{a.entries + o.entry, max(a.lasts, o.lasts), a.joins || o.joins}
	}
	var rows map[string]*row
	if !b.callFor(ops, func(s *sqlcall.Session) (err error) {
		rows, err = appendAll(s, additions)
		return err
	}) {
		return ops
	}
	for _, o := range ops {
		o.row = rows[o.key]
		found, inLog := o.row.found[o.entry] // unless another client has compacted it away
		o.found = found || !inLog
		o.err = o.row.err
	}
	b.waiting.update(rows, ops)
	b.tidy(rows)
	return ops
}

// tidy deletes idle rows and compacts long logs. If it fails, the next writer or a sweep will.
func (b *Backend) tidy(rows map[string]*row) {
	var idle []deletion
	var bloated []*row
	for _, r := range rows {
		switch {
		case r.lock == nil || r.version == 0:
		case r.isIdle():
			idle = append(idle, deletion{r.key, r.version, r.lastToken})
		case r.isBloated():
			bloated = append(bloated, r)
		}
	}
	if len(idle)+len(bloated) == 0 {
		return
	}
	_, _ = b.call(func(s *sqlcall.Session) error {
		_, err := deleteAll(s, idle)
		for _, r := range bloated {
			if err == nil {
				err = compact(s, r)
			}
		}
		return err
	})
}
