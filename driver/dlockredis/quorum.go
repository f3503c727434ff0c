package dlockredis

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/go-dlock/dlock/driver"
)

const (
	// A Redlock waiter tries again after this long, doubling.
	firstBallotRetry = 2 * time.Millisecond
	lastBallotRetry  = 64 * time.Millisecond

	// maxTryBallots lets callers that split the servers between them try again,
	// or all might give up on a lock that none has.
	maxTryBallots = 4
)

var errNoMajority = fmt.Errorf("%w: a majority of the servers no longer holds it", driver.ErrLost)

// A quorumClaim is a claim on a Redlock: a claim on each of its servers, made
// anew for each ballot.
type quorumClaim struct {
	redlock *Redlock
	req     driver.Request
	parts   []*claim // of the latest ballot, unless they have been released
}

func (q *quorumClaim) Acquire(ctx context.Context) (driver.Grant, error) {
	began, why := time.Now(), errNoAnswer
	for ballots := 1; ; ballots++ {
		b := newBallot(q.redlock, q.req)
		grant, err := b.hold(ctx)
		q.parts = b.parts
		if duplicate := q.redlock.duplicate.Load(); duplicate != nil {
			return driver.Grant{}, *duplicate
		}
		if err == nil {
			return grant, nil
		}
		if ctx.Err() != nil {
			if b.isOverdue() {
				why = errNoAnswer
			}
			return driver.Grant{}, why
		}
		why = err
		spent := !q.req.Wait && (ballots == maxTryBallots || time.Since(began) >= maxTryTime || (b.granted == 0 && errors.Is(err, driver.ErrBusy)))
		if spent || b.isHopeless() {
			return driver.Grant{}, err
		}

		q.redlock.release(b.parts, func(error) {})
		q.parts = nil
		select {
		case <-time.After(jitter(min(firstBallotRetry<<min(ballots-1, 10), lastBallotRetry) + b.took)):
		case <-ctx.Done():
			return driver.Grant{}, why
		}
	}
}

// Renew reports as soon as a majority has renewed, or none can.
func (q *quorumClaim) Renew(report func(driver.Term, error)) {
	term := driver.Term{Start: time.Now(), Length: q.req.TTL}
	majority, spare := q.redlock.majority, len(q.parts)-q.redlock.majority
	var mu sync.Mutex
	var renewed, lost, failed int
	var cause error
	reported := false
	for _, part := range q.parts {
		part.Renew(func(_ driver.Term, err error) {
			mu.Lock()
			switch {
			case err == nil:
				renewed++
				part.own() // though its grant's reply may never have come
			case errors.Is(err, driver.ErrLost):
				lost++
			default:
				failed, cause = failed+1, err
			}
			decided := !reported && (renewed == majority || lost > spare || renewed+lost+failed == len(q.parts))
			if reported = reported || decided; renewed >= majority {
				err = nil
			} else if err = cause; lost > spare {
				err = errNoMajority
			}
			mu.Unlock()
			if decided {
				report(term, err)
			}
		})
	}
}

func (q *quorumClaim) Release(report func(error)) { q.redlock.release(q.parts, report) }

// release removes parts from every server. It reports once a majority has
// confirmed, or all those have that are known to hold one; the rest go on.
func (r *Redlock) release(parts []*claim, report func(error)) {
	owned, awaited := make([]bool, len(parts)), 0
	for i, part := range parts {
		if owned[i] = part.isOwned(); owned[i] {
			awaited++
		}
	}
	wasHeld := awaited >= r.majority

	var mu sync.Mutex
	var confirmed, answered, lost int
	var cause error
	for i, part := range parts {
		r.releaseUntil(time.Now().Add(part.req.TTL), firstRetry, part, func(err error) {
			if !owned[i] {
				return
			}
			mu.Lock()
			decided := confirmed < r.majority
			switch answered++; {
			case err == nil:
				confirmed++
			case errors.Is(err, driver.ErrLost):
				lost++
			default:
				cause = err
			}
			decided = decided && (confirmed == r.majority || answered == awaited)
			if err = cause; confirmed >= r.majority {
				err = nil
			} else if wasHeld && awaited-lost < r.majority {
				err = errNoMajority
			}
			mu.Unlock()
			if decided {
				report(err)
			}
		})
	}
	if awaited == 0 {
		report(nil)
	}
}

// releaseUntil does its own retries: the caller has stopped once a majority has confirmed.
func (r *Redlock) releaseUntil(giveUp time.Time, backoff time.Duration, part *claim, report func(error)) {
	r.releasing.Add(1)
	part.Release(func(err error) {
		r.releasing.Add(-1)
		if errors.Is(err, driver.ErrUnavailable) && time.Now().Before(giveUp) && r.life.Err() == nil {
			time.AfterFunc(backoff, func() { r.releaseUntil(giveUp, min(2*backoff, lastRetry), part, report) })
			return
		}
		report(err)
	})
}
