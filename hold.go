package dlock

import (
	"errors"
	"time"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/internal/renewal"
)

// A hold is one claim in the store, kept alive for the leases that share it.
// It costs no goroutine. Client.mu guards it.
type hold struct {
	client *Client
	key    string
	claim  driver.Claim
	root   *share
	token  int64
	domain string

	users        int // leases that have not ended; renewal stops at 0
	clock        renewal.Clock
	pending      bool // it counts in Client.pending
	maybeRevoked bool // the backend has said so since the latest request was sent

	wakeAt time.Time // when the scheduler calls wake
	place  int       // in the scheduler's heap, from 1; 0 if it is not there

	freedBy      *Lease        // whose Unlock waits for the release
	afterRelease func(error)   // unless it is nil, called under Client.mu when the retries are over
	releaseUntil time.Time     // when the claim has expired anyway, and retries stop
	backoff      time.Duration // before the release's latest retry
}

// extend applies the term of a grant or a renewal.
func (h *hold) extend(term driver.Term) {
	if h.users == 0 {
		return
	}
	renewAt, extended := h.clock.Extend(term)
	if h.maybeRevoked {
		renewAt = term.Start
	} else if _, isResumed := h.claim.(*resumedClaim); isResumed {
		renewAt = earliest(renewAt, term.Start.Add(resumedRenewal))
	}
	if extended {
		h.client.schedule(h, renewAt)
	}
}

// wake ends the wait of an Unlock, if there is one. Otherwise it reports whether
// to start a renewal.
func (h *hold) wake(now time.Time) (renew bool) {
	if h.freedBy != nil {
		h.answerUnlock(errUnconfirmed)
		return false
	}
	h.maybeRevoked = false
	h.checkClock(now)
	if h.users > 0 {
		h.client.schedule(h, h.clock.RetryAt(now))
	}
	return h.users > 0
}

func (h *hold) renewed(term driver.Term, err error) {
	h.client.mu.Lock()
	defer h.client.unlockAndReport()
	h.checkClock(time.Now()) // a late success must not revive a lease that ran out
	switch {
	case err == nil:
		h.extend(term)
	case errors.Is(err, ErrLost):
		h.lose(err)
	default:
		h.clock.Failure = err
	}
}

func (h *hold) checkClock(now time.Time) {
	if h.users == 0 {
		return
	}
	if err := h.clock.Loss(now); err != nil {
		h.lose(err)
	}
}

func (h *hold) lose(err error) {
	cause := &Error{Op: "hold", Key: h.key, Err: err}
	h.root.lease.lose(cause)
	h.root.loseDescendants(cause) // they outlive a root that was unlocked first
}

// storedToken returns the token by which the store knows h's claim.
func (h *hold) storedToken() int64 {
	if t, isTurn := h.claim.(*turn); isTurn {
		return t.run.grant.Token
	}
	return h.token
}

func (h *hold) setPending(pending bool) {
	if pending && !h.pending {
		h.client.pending.add(1)
	} else if h.pending && !pending {
		h.client.pending.add(-1)
	}
	h.pending = pending
}

func (h *hold) dropUser() {
	h.users--
	if h.users == 0 {
		h.client.unschedule(h)
	}
}
