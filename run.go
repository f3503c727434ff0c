package dlock

import (
	"errors"
	"maps"
	"time"

	"github.com/go-dlock/dlock/driver"
)

// A run is the turns that use one claim in the store: writers one after another,
// or readers together. It is open to more of them while it is its line's. Client.mu guards it.
type run struct {
	line  *line
	first *Locker
	claim driver.Claim
	grant driver.Grant // with the latest term
	until time.Time

	turns       int         // that have not been released
	withdrawals int         // of the claims that they had made for themselves
	release     func(error) // of the latest turn to leave, until it is known whether that was the last

	token, reserved int64 // the latest turn's, and the highest that one may have
	reserving       bool

	// The backend has said so many times that the claim may be revoked, and a call
	// that began after so many has found that it is not.
	doubts, cleared int
	lost            bool
}

func (r *run) isOpen() bool { return r.line.run == r }

func (r *run) advance() {
	if r.isOpen() {
		r.line.advance()
	} else {
		r.finish()
	}
}

// serve hands the key to those who can have it now, and reports whether the run stays open.
func (r *run) serve(now time.Time) bool {
	term := r.grant.Term
	if !now.Before(r.until) || now.Sub(term.Start) > term.Length*2/3 {
		return false
	}
	for head := r.line.head(); head != nil; head = r.line.head() {
		sure := r.cleared == r.doubts
		switch {
		case !r.first.isLike(head.locker):
			return false
		case head.locker.mode == driver.Shared && !sure: // its readers are renewing
			return r.turns > 0
		case head.locker.mode == driver.Shared:
		case r.turns == 0 && sure && r.token < r.reserved:
			r.token++
		default:
			if !sure || r.reserved-r.token <= r.token-r.grant.Token { // half are used
				r.reserve()
			}
			return true
		}
		r.admit(head)
		r.line.handOver(now)
	}
	return r.turns > 0
}

// isLike reports whether one claim, and one run, would do for both.
func (l *Locker) isLike(other *Locker) bool {
	return l.mode == other.mode && l.ttl == other.ttl && l.handoff == other.handoff && l.maxHold == other.maxHold && l.identity == other.identity &&
		(len(l.labels)+len(other.labels) == 0 || maps.Equal(l.labels, other.labels))
}

func (r *run) admit(t *turn) {
	r.turns++
	t.run, t.token = r, r.token
}

// reserve asks for more tokens. They are those of the time that has passed, so the store's counter never runs ahead.
func (r *run) reserve() {
	if r.reserving {
		return
	}
	r.reserving = true
	c, doubts := r.line.client, r.doubts
	c.later(func() {
		r.claim.(driver.Reserver).Reserve(func(token int64, err error) {
			c.mu.Lock()
			defer c.unlockAndReport()
			r.reserving = false
			if err == nil && token > r.reserved {
				r.reserved = token
			} else {
				r.until = time.Time{}
			}
			r.answered(doubts, err)
		})
	})
}

// answered takes the result of a call that began after so many doubts.
func (r *run) answered(doubts int, err error) {
	if err == nil {
		r.cleared = max(r.cleared, doubts)
	} else {
		r.until = time.Time{}
	}
	if c := r.line.client; errors.Is(err, ErrLost) && !r.lost {
		r.lost = true
		c.later(func() { c.recheck(r.line.key) }) // the call may not have been the present holder's
	}
	r.advance()
}

// withdraw releases a claim that a turn no longer needs. The run's own release
// waits for that, or the store could hand the key to it.
func (r *run) withdraw(claim driver.Claim) {
	c := r.line.client
	r.withdrawals++
	h := &hold{client: c, key: r.line.key, claim: claim, afterRelease: func(error) {
		r.withdrawals--
		r.advance()
	}}
	h.beginRelease(time.Now().Add(r.first.ttl))
	c.later(h.release)
}

// finish answers the latest turn to leave: at once if the run goes on, and otherwise by the store.
func (r *run) finish() {
	report := r.release
	switch c := r.line.client; {
	case report == nil:
	case r.turns > 0:
		r.release = nil
		c.later(func() { report(nil) })
	case !r.isOpen() && r.withdrawals == 0:
		r.release = nil
		c.later(func() { r.claim.Release(report) })
	}
}
