package dlock

import (
	"context"
	"time"

	"github.com/go-dlock/dlock/driver"
)

// A turn is the claim of a call that has [WithLocalHandoff]. It waits in its
// client's line for the key, and holds as part of a run. Client.mu guards it.
type turn struct {
	locker *Locker
	key    string
	nested *nestedWait
	wait   bool

	shown       bool // it may ask the store
	interrupted bool
	left        bool          // it has been released once
	showAt      time.Time     // when it is shown, unless it has been handed the key by then
	news        chan struct{} // ends its wait for the line
	cancel      func()        // ends its wait for the store
	own         driver.Claim  // nil unless it has asked
	run         *run          // nil until it is granted
	token       int64
}

func (t *turn) Acquire(ctx context.Context) (driver.Grant, error) {
	c := t.locker.client
	c.mu.Lock()
	defer c.unlockAndReport()
	line, place, err := c.join(t)
	if err != nil {
		return driver.Grant{}, err
	}
	wasHidden := t.run == nil && !t.shown
	if wasHidden && !t.interrupted {
		t.awaitLine(ctx)
	}
	grant, err := driver.Grant{}, ErrBusy
	if t.run == nil && t.shown && !t.interrupted {
		req, asked := t.locker.request(t.key, t.wait, t.nested), time.Now()
		if wasHidden {
			req.MaxWaiters = 0 // the line has let it in
		}
		grant, err = t.ask(ctx, req)
		if err != nil && wasHidden && ctx.Err() != nil && time.Since(asked) < hideFor {
			err = ErrBusy // the store has had no time to say so
		}
	}

	switch {
	case t.run == nil:
		line.remove(place)
		if err == nil {
			line.begin(t, grant)
		}
		line.advance()
		return grant, err
	case t.own != nil:
		t.run.withdraw(t.own)
		if err == nil && t.locker.mode == driver.Exclusive { // the store granted it too, so it has lost the run's claim
			t.run.answered(0, errLapsed)
			return driver.Grant{}, errLapsed
		}
	}
	grant = t.run.grant
	grant.Token = t.token
	return grant, nil
}

// awaitLine frees Client.mu until t is handed the key or shown, or ctx ends.
func (t *turn) awaitLine(ctx context.Context) {
	c, news := t.locker.client, make(chan struct{})
	t.news = news
	c.unlockAndReport()
	defer c.mu.Lock()
	select {
	case <-news:
	case <-ctx.Done():
	}
}

// ask frees Client.mu while t waits for the store, which a hand-off cuts short.
func (t *turn) ask(ctx context.Context, req driver.Request) (driver.Grant, error) {
	c := t.locker.client
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	t.cancel = cancel
	c.unlockAndReport()
	defer c.mu.Lock()
	own, err := c.backend.Claim(req)
	if err != nil {
		return driver.Grant{}, err
	}
	t.own = own
	return own.Acquire(ctx)
}

// wake ends t's present wait, if it has one.
func (t *turn) wake() {
	if t.news != nil {
		close(t.news)
		t.news = nil
	} else if t.cancel != nil {
		t.cancel()
	}
}

func (t *turn) interrupt() {
	t.interrupted = true
	t.wake()
}

func (t *turn) Renew(report func(driver.Term, error)) {
	c, r := t.locker.client, t.run
	c.mu.Lock()
	doubts := r.doubts
	c.mu.Unlock()
	r.claim.Renew(func(term driver.Term, err error) {
		c.mu.Lock()
		if err == nil && term.Start.After(r.grant.Term.Start) {
			r.grant.Term = term
		}
		c.later(func() { report(term, err) })
		r.answered(doubts, err)
		c.unlockAndReport()
	})
}

func (t *turn) Release(report func(error)) {
	c, r := t.locker.client, t.run
	switch {
	case r == nil && t.own == nil:
		report(nil)
	case r == nil:
		t.own.Release(report)
	case t.left: // it was the run's last, and that release failed
		r.claim.Release(report)
	default:
		c.mu.Lock()
		defer c.unlockAndReport()
		t.left = true
		r.turns--
		r.release = report
		r.advance()
	}
}
