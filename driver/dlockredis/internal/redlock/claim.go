package redlock

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/store"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/transport"
)

// maxTries bounds the ballots of a claim that may not wait.
const maxTries = 5

// maxRivals bounds one client's waiters that hold ballots for one key. More would only slow each other down.
const maxRivals = 256

// ErrNoMajority is the loss of a claim on a Redlock.
var ErrNoMajority = fmt.Errorf("%w: a majority of the servers no longer holds it", driver.ErrLost)

// A claim has a part on each of a Redlock's servers, made anew for each ballot.
type claim struct {
	redlock *Redlock
	req     driver.Request
	parts   []*store.Claim // of the latest ballot, unless they have been released
	revoked atomic.Bool    // a server has said so, perhaps after a majority had renewed
}

func (c *claim) Acquire(ctx context.Context) (driver.Grant, error) {
	others, leave, err := c.redlock.crowds.Enter(ctx, &c.req, transport.ErrNoAnswer)
	if err != nil {
		return driver.Grant{}, err
	}
	defer leave()

	began, why := time.Now(), transport.ErrNoAnswer
	for ballots, tries, waiting := 1, 0, false; ; ballots++ {
		b := newBallot(c.redlock, &c.req)
		c.parts = b.parts
		grant, err := b.await(ctx)
		took := time.Since(b.began)
		switch duplicate := c.redlock.duplicate.Load(); {
		case duplicate != nil:
			return driver.Grant{}, *duplicate
		case err == nil:
			for _, m := range c.redlock.Members {
				m.Subscribe(&c.req)
			}
			return grant, nil
		case ctx.Err() != nil && took > store.OverdueAfter:
			return driver.Grant{}, transport.ErrNoAnswer
		case ctx.Err() != nil:
			return driver.Grant{}, why
		}
		why = err
		others.Note(why)
		tries += b.triesUsed()
		if b.isHopeless() || (!c.req.Wait && (tries >= maxTries || time.Since(began) >= store.MaxTryTime)) {
			return driver.Grant{}, err
		}
		if !waiting && c.req.Wait && errors.Is(err, driver.ErrBusy) {
			waiting = c.redlock.waiters.join(c.req.Key, c.req.MaxWaiters)
			if !waiting {
				return driver.Grant{}, driver.ErrTooManyWaiters
			}
			defer c.redlock.waiters.leave(c.req.Key)
		}

		c.Release(func(error) {})
		c.parts = nil
		select {
		case <-time.After(b.pause(min((took+2*time.Millisecond)<<min(ballots, 5), time.Second))):
		case <-ctx.Done():
			return driver.Grant{}, why
		}
	}
}

// Renew reports as soon as a majority has renewed, none can, or one server says
// that the claim is revoked.
func (c *claim) Renew(report func(driver.Term, error)) {
	term := driver.Term{Start: time.Now(), Length: c.req.TTL}
	r := &renewal{claim: c}
	for _, part := range c.parts {
		part.Renew(func(_ driver.Term, err error) {
			if err == nil {
				part.Life.Granted() // though its grant's reply may never have come
			}
			if decided, outcome := r.count(err); decided {
				report(term, outcome)
			}
		})
	}
}

// Reserve reports the lowest token of a majority, since any later majority has one of those servers.
func (c *claim) Reserve(report func(int64, error)) {
	r := &renewal{claim: c}
	var mu sync.Mutex
	lowest := int64(math.MaxInt64)
	for _, part := range c.parts {
		part.Reserve(func(token int64, err error) {
			mu.Lock()
			if err == nil {
				lowest = min(lowest, token)
			}
			token = lowest
			decided, outcome := r.count(err)
			mu.Unlock()
			if decided {
				report(token, outcome)
			}
		})
	}
}

// A renewal counts the servers' answers to one call of Renew or Reserve.
type renewal struct {
	*claim
	mu                    sync.Mutex
	renewed, lost, failed int
	cause                 error
	reported              bool
}

// count reports true for the one answer that decides the outcome.
func (r *renewal) count(answer error) (decided bool, outcome error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case answer == nil:
		r.renewed++
	case errors.Is(answer, driver.ErrRevoked):
		r.revoked.Store(true)
	case errors.Is(answer, driver.ErrLost):
		r.lost++
	default:
		r.failed, r.cause = r.failed+1, answer
	}

	servers, majority := len(r.redlock.Members), r.redlock.Majority
	switch {
	case r.reported:
		return false, nil
	case r.revoked.Load():
		outcome = driver.ErrRevoked
	case r.renewed >= majority:
		outcome = nil
	case r.lost > servers-majority:
		outcome = ErrNoMajority
	case r.renewed+r.lost+r.failed == servers:
		outcome = r.cause
	default:
		return false, nil
	}
	r.reported = true
	return true, outcome
}
