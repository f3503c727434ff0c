package dlocksql

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/driverkit"
	"github.com/go-dlock/dlock/internal/sqlcall"
)

// retryAfter is the pause before a waiter tries again to join.
const retryAfter = 100 * time.Millisecond

var (
	errGone = fmt.Errorf("%w: the database no longer has it", driver.ErrLost)
	errFull = fmt.Errorf("%w: the lock's holders and waiters take the %d KiB that its row allows", driver.ErrUnavailable, maxLockBytes>>10)
)

type claim struct {
	backend *Backend
	req     driver.Request
	id      string
	life    driverkit.Lifecycle

	news    chan sighting // what ends its wait
	token   int64         // fixed once Acquire has returned
	version atomic.Int64  // of its row, when it was last seen to hold
	alone   atomic.Pointer[deletion]
}

// A sighting is a claim's row, and when its latest write was sent that the database has confirmed.
type sighting struct {
	row       *row
	writtenAt time.Time
}

func (c *claim) newOp(entry string, lasts time.Duration, report func(*op)) *op {
	return &op{key: c.req.Key, entry: entry, lasts: lasts, report: report, madeAt: time.Now()}
}

func (c *claim) Acquire(ctx context.Context) (driver.Grant, error) {
	if !c.req.Wait {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, callTimeout+time.Second)
		defer cancel()
	}
	why := errNoAnswer
	for {
		grant, err := c.attempt(ctx)
		if err == nil || errors.Is(err, driver.ErrConflict) || errors.Is(err, driver.ErrClosed) || errors.Is(err, errFull) || errors.Is(err, driver.ErrTooManyWaiters) ||
			sqlcall.IsPermanent(err) {
			return grant, err
		}
		if !errors.Is(err, errNoAnswer) {
			why = err
		}
		if !c.req.Wait {
			return grant, why
		}
		select {
		case <-time.After(retryAfter):
		case <-ctx.Done():
			return grant, why
		}
	}
}

// attempt joins the queue, and waits in it until the claim is granted or has expired.
func (c *claim) attempt(ctx context.Context) (driver.Grant, error) {
	joined := make(chan *op, 1)
	join := c.newOp(joinEntry(c.id, &c.req), c.req.TTL, func(o *op) {
		c.noteJoin(o)
		joined <- o
	})
	join.waiter, join.joins = c, true
	c.life.Creating(join)
	c.backend.changes.Submit(join)
	select {
	case <-joined:
	case <-ctx.Done():
		return driver.Grant{}, errNoAnswer
	}
	if join.err != nil {
		return driver.Grant{}, join.err
	}

	seen := sighting{join.row, join.sentAt}
	if m := seen.row.byID[c.id]; m != nil && m.token == 0 {
		select {
		case seen = <-c.news:
		case <-c.backend.life.Done():
			return driver.Grant{}, driver.ErrClosed
		case <-ctx.Done():
			return driver.Grant{}, c.backend.waiting.reason()
		}
	}
	m := seen.row.byID[c.id]
	if m == nil {
		return driver.Grant{}, c.refusal(seen, seen.row != join.row)
	}
	c.life.Granted()
	c.token = m.token
	grant := driver.Grant{ID: c.id, Token: m.token, Term: c.termOf(m, seen)}
	if c.req.Ticket != "" {
		c.buryLateJoins(m)
	} else if c.req.Recheck != nil {
		c.backend.holders.Store(c, nil)
	}
	return grant, nil
}

func (c *claim) noteJoin(o *op) {
	var postponed []func(error)
	switch {
	case o.err != nil:
		postponed = c.life.CreateFailed(o.fate())
	case o.row.byID[c.id] == nil:
		postponed = c.life.Created(driverkit.Absent, o.repeated)
	default:
		postponed = c.life.Created(driverkit.Queued, o.repeated)
	}
	for _, report := range postponed {
		c.Release(report)
	}
}

// refusal returns why a claim is not in its row.
func (c *claim) refusal(seen sighting, wasQueued bool) error {
	switch {
	case time.Since(seen.writtenAt) >= c.req.TTL:
		return fmt.Errorf("%w: the database answers too slowly for a TTL of %v", driver.ErrUnavailable, c.req.TTL)
	case seen.row.conflictsWith(c.req.Limit):
		return driver.Conflict(seen.row.claims[0].limit)
	case seen.row.isFull():
		return errFull
	case c.req.Wait && c.req.MaxWaiters > 0 && !wasQueued:
		return driver.ErrTooManyWaiters
	default:
		return driver.ErrBusy
	}
}

// termOf returns the term that m has, and notes whether it has its row to itself.
//
// The term rests on a confirmed write, since a read can show one that no standby
// has yet. It also ends no later than the expiry that was read.
func (c *claim) termOf(m *member, seen sighting) driver.Term {
	r := seen.row
	if !m.revoked {
		c.version.Store(r.version)
	}
	if len(r.claims)+len(r.tombstones) == 1 && r.lastToken == m.token {
		c.alone.Store(&deletion{r.key, r.version, r.lastToken})
	} else {
		c.alone.Store(nil)
	}
	start := r.askedAt.Add(micros(m.expires-r.readAt) - c.req.TTL)
	if seen.writtenAt.Before(start) {
		start = seen.writtenAt
	}
	return driver.Term{Start: start, Length: c.req.TTL}
}

func (c *claim) Renew(report func(driver.Term, error)) {
	c.backend.renewals.Submit(c.newOp(renewEntry(c.id), c.req.TTL, func(o *op) { report(c.renewed(o, errGone)) }))
}

func (c *claim) Reserve(report func(int64, error)) {
	c.backend.changes.Submit(c.newOp(reserveEntry(c.id), c.req.TTL, func(o *op) {
		if _, err := c.renewed(o, errGone); err != nil {
			report(0, err)
		} else {
			report(o.row.lastToken, nil) // nobody else can draw one while the claim holds
		}
	}))
}

// renewed returns the result of a renewal, which is gone if the claim is.
func (c *claim) renewed(o *op, gone error) (driver.Term, error) {
	if o.err != nil {
		return driver.Term{}, o.err
	}
	switch m := o.row.byID[c.id]; {
	case m == nil || m.token == 0 || m.token != c.token: // a standby that lagged may have granted it anew
		c.alone.Store(nil)
		return driver.Term{}, gone
	case m.revoked:
		return driver.Term{}, driver.ErrRevoked
	default:
		return c.termOf(m, sighting{o.row, o.sentAt}), nil
	}
}

// check has the client renew at once if r, which is from after the grant, shows that it cannot.
func (c *claim) check(r *row) {
	if r.lock == nil {
		return
	}
	c.version.Store(r.version)
	if m := r.byID[c.id]; m == nil || m.revoked {
		if _, held := c.backend.holders.LoadAndDelete(c); held {
			c.req.Recheck(c.req.Key)
		}
	}
}

func (c *claim) Release(report func(error)) {
	if c.life.Postpone(report) {
		return
	}
	c.backend.waiting.remove(c)
	c.backend.holders.Delete(c)
	removal, needed := c.life.BeginRemoval()
	if !needed {
		report(nil)
		return
	}
	var tombstone time.Duration
	if removal.Tombstone {
		tombstone = c.req.TTL
	}
	leave := c.newOp(leaveEntry(c.id, tombstone), tombstone, func(o *op) {
		switch {
		case o.err != nil:
			c.life.RemovalFailed(removal, o.fate())
			report(o.err)
		case c.life.Removed(removal, o.found || o.repeated):
			report(errGone)
		default:
			report(nil)
		}
	})
	leave.alone = c.alone.Swap(nil)
	if leave.alone != nil && !removal.Tombstone && !c.backend.waiting.has(c.req.Key) {
		c.backend.deletions.Submit(leave)
	} else {
		c.backend.changes.Submit(leave)
	}
}
