package dlocksql

import (
	"sync"
	"time"

	"github.com/go-dlock/dlock/driver"
)

// overdueAfter is when waiters that have had no news no longer know their keys to be busy.
const overdueAfter = time.Second

// A waitlist has a backend's claims that are queued, and passes them what any statement sees.
type waitlist struct {
	wake chan struct{} // for the poller

	mu      sync.Mutex
	keys    map[string]*watch
	moved   bool      // a key has changed hands since the poller last asked
	heardAt time.Time // from the database
	failure error     // of the latest poll
}

// A watch is what is known of a key that has waiters.
type watch struct {
	waiters map[*claim]*waiter
	version int64 // whose news all of them have had, or 0
	token   int64 // the latest that was granted
	expiry  int64 // the first of any claim
	expired bool  // which has passed, and only a write will show what follows
}

type waiter struct {
	joinedAt  time.Time // when its join was confirmed
	writtenAt time.Time // see sighting
}

func newWaitlist() waitlist {
	return waitlist{wake: make(chan struct{}, 1), keys: make(map[string]*watch)}
}

// update takes in rows, and the ops that were written just before them, if any.
func (w *waitlist) update(rows map[string]*row, ops []*op) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.heardAt = time.Now()
	for _, o := range ops {
		if o.err == nil && o.waiter != nil {
			w.confirm(o)
		}
	}
	for key, r := range rows {
		if watched := w.keys[key]; watched != nil {
			w.tell(watched, r)
		}
	}
}

// confirm takes in a waiter's join or renewal.
func (w *waitlist) confirm(o *op) {
	c, watched := o.waiter, w.keys[o.key]
	if watched != nil && watched.waiters[c] != nil {
		watched.waiters[c].writtenAt = o.sentAt
	} else if m := o.row.byID[c.id]; o.joins && m != nil && m.token == 0 {
		if watched == nil {
			watched = &watch{waiters: make(map[*claim]*waiter), token: o.row.lastToken}
			w.keys[o.key] = watched
		}
		watched.waiters[c], w.failure = &waiter{joinedAt: time.Now(), writtenAt: o.sentAt}, nil
		if len(w.keys) == 1 && len(watched.waiters) == 1 {
			w.wakePoller()
		}
	}
}

func (w *waitlist) wakePoller() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

// tell ends the wait of each claim that r shows to be granted or gone.
func (w *waitlist) tell(watched *watch, r *row) {
	if r.lock != nil {
		if r.lastToken > watched.token {
			w.moved = true
			w.wakePoller()
		}
		watched.version, watched.token, watched.expiry = r.version, max(watched.token, r.lastToken), r.firstExpiry()
		for c, state := range watched.waiters {
			switch m := r.byID[c.id]; {
			case m != nil && m.token == 0:
			case r.askedAt.Before(state.joinedAt): // it may show the time before the join
				watched.version = 0
			default:
				w.drop(c)
				c.news <- sighting{r, state.writtenAt}
			}
		}
	}
	watched.expired = r.readAt >= watched.expiry
}

func (w *waitlist) has(key string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.keys[key] != nil
}

func (w *waitlist) remove(c *claim) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.drop(c)
}

func (w *waitlist) drop(c *claim) {
	if watched := w.keys[c.req.Key]; watched != nil {
		delete(watched.waiters, c)
		if len(watched.waiters) == 0 {
			delete(w.keys, c.req.Key)
		}
	}
}

// reason returns why the waiters have not been granted: ErrBusy or ErrUnavailable.
func (w *waitlist) reason() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.failure != nil:
		return w.failure
	case time.Since(w.heardAt) > overdueAfter:
		return errNoAnswer
	default:
		return driver.ErrBusy
	}
}

func (w *waitlist) setFailure(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.failure = err
}

// takeMoved reports whether there are waiters, and whether a key of theirs has changed hands since the last call.
func (w *waitlist) takeMoved() (waiters, moved bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	moved, w.moved = w.moved, false
	return len(w.keys) > 0, moved
}

// plan returns the renewals to write, and the known version of each other key, to read.
//
// Once any waiter is due, all that are half-way there go with it, so that they
// share their renewals however their arrivals were spread.
func (w *waitlist) plan() (renewals []*op, versions map[string]int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	versions, anyIsDue := make(map[string]int64), false
	for _, watched := range w.keys {
		for c, state := range watched.waiters {
			anyIsDue = anyIsDue || time.Since(state.writtenAt) >= c.req.TTL/3
		}
	}
	for key, watched := range w.keys {
		before := len(renewals)
		for c, state := range watched.waiters {
			if (anyIsDue && time.Since(state.writtenAt) >= c.req.TTL/6) || (watched.expired && len(renewals) == before) {
				renewal := c.newOp(renewEntry(c.id), c.req.TTL, nil)
				renewal.waiter, renewals = c, append(renewals, renewal)
			}
		}
		if len(renewals) == before {
			versions[key] = watched.version
		}
	}
	return renewals, versions
}
