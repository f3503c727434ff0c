package dlockmem

import (
	"cmp"
	"container/list"
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/go-dlock/dlock/driver"
)

var errExpired = fmt.Errorf("%w: it had expired, or the store forgot it", driver.ErrLost)

// A claim's state is guarded by its backend's mutex.
type claim struct {
	backend *Backend
	req     driver.Request

	id    string
	since time.Time     // when it arrived, and then when it was granted
	place *list.Element // among the waiters or the holders
	turn  chan struct{} // closed when a wait ends in a grant
	grant driver.Grant

	holding  bool
	revoked  bool
	released bool
	expires  time.Time
	reaper   *time.Timer

	user      string // of its ticket
	usedUntil time.Time
}

func (c *claim) Acquire(ctx context.Context) (driver.Grant, error) {
	if err := c.backend.awaitService(ctx, c.req.Wait); err != nil {
		return driver.Grant{}, err
	}
	queued, err := c.enter()
	if queued {
		err = c.awaitTurn(ctx)
	}
	if err != nil {
		return driver.Grant{}, err
	}
	return c.grant, nil
}

func (c *claim) awaitTurn(ctx context.Context) error {
	select {
	case <-c.turn:
		return c.backend.awaitService(ctx, true)
	case <-ctx.Done():
		return cmp.Or(c.backend.outage(), driver.ErrBusy)
	}
}

func (c *claim) enter() (queued bool, err error) {
	b := c.backend
	b.mu.Lock()
	defer b.mu.Unlock()
	c.since = time.Now()
	b.serial = max(b.serial+1, c.since.UnixMicro())
	c.id = strconv.FormatInt(b.serial, 16)
	l := b.locks[c.req.Key]
	if l == nil {
		l = &lock{limit: c.req.Limit}
		b.locks[c.req.Key] = l
	}
	switch {
	case l.limit != c.req.Limit:
		return false, driver.Conflict(l.limit)
	case l.queue.Len() == 0 && l.admits(c.req.Mode):
		c.hold(l, c.since)
		return false, nil
	case !c.req.Wait:
		return false, driver.ErrBusy
	case c.req.MaxWaiters > 0 && l.queue.Len() >= c.req.MaxWaiters:
		return false, driver.ErrTooManyWaiters
	}
	c.place, c.turn = l.queue.PushBack(c), make(chan struct{})
	return true, nil
}

func (c *claim) Renew(report func(driver.Term, error)) {
	c.backend.mu.Lock()
	term, err := c.renew()
	c.backend.mu.Unlock()
	report(term, err)
}

func (c *claim) Reserve(report func(int64, error)) {
	c.backend.mu.Lock()
	_, err := c.renew()
	token := c.backend.nextToken(time.Now())
	c.backend.mu.Unlock()
	report(token, err)
}

func (c *claim) renew() (driver.Term, error) {
	now := time.Now()
	switch {
	case c.backend.outages > 0:
		return driver.Term{}, errOutage
	case !c.holdsAt(now):
		return driver.Term{}, errExpired
	case c.revoked:
		return driver.Term{}, driver.ErrRevoked
	}
	c.expires = now.Add(c.req.TTL)
	c.reaper.Reset(c.req.TTL)
	return driver.Term{Start: now, Length: c.req.TTL}, nil
}

func (c *claim) Release(report func(error)) { report(c.release()) }

func (c *claim) release() error {
	c.backend.mu.Lock()
	defer c.backend.mu.Unlock()
	if c.holding && c.backend.outages > 0 {
		return errOutage
	}
	lost := c.grant.Token != 0 && !c.released && !c.holdsAt(time.Now())
	c.released = true
	c.remove()
	if lost {
		return errExpired
	}
	return nil
}

func (c *claim) reap() {
	c.backend.mu.Lock()
	defer c.backend.mu.Unlock()
	if !c.holdsAt(time.Now()) { // a renewal may have beaten us to the mutex
		c.remove()
	}
}

// recheck has the client renew at once. The caller does not hold the mutex.
func (c *claim) recheck() {
	if c.req.Recheck != nil {
		c.req.Recheck(c.req.Key)
	}
}

func (c *claim) holdsAt(now time.Time) bool { return c.holding && now.Before(c.expires) }

func (c *claim) hold(l *lock, now time.Time) {
	c.place, c.since = l.holders.PushBack(c), now
	l.mode = c.req.Mode
	c.holding = true
	c.grant = driver.Grant{ID: c.id, Token: c.backend.nextToken(now), Term: driver.Term{Start: now, Length: c.req.TTL}}
	c.expires = now.Add(c.req.TTL)
	c.reaper = time.AfterFunc(c.req.TTL, c.reap)
}

func (c *claim) leaveQueue(l *lock) {
	l.queue.Remove(c.place)
	c.place = nil
}

func (c *claim) remove() {
	l := c.backend.locks[c.req.Key]
	switch {
	case c.holding:
		c.holding = false
		c.reaper.Stop()
		l.holders.Remove(c.place)
		c.place = nil
	case c.place != nil:
		c.leaveQueue(l)
	default:
		return
	}
	c.backend.advance(c.req.Key)
}
