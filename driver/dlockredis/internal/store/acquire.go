package store

import (
	"context"
	"fmt"
	"time"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/protocol"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/transport"
	"github.com/go-dlock/dlock/driver/driverkit"
)

const (
	// PollEvery is how often the head of a queue looks when no message can come.
	// The n-th waiter looks n times less often, up to slowPoll, and beyond that
	// often enough for a queue that moves on by one every pollStep.
	PollEvery = 25 * time.Millisecond
	slowPoll  = 150 * time.Millisecond
	pollStep  = 5 * time.Millisecond

	// OverdueAfter is when an unanswered op means that "busy" is no longer known.
	OverdueAfter = 500 * time.Millisecond
)

// ErrTooSlow is the outage in which a grant is half over before it is heard of.
var ErrTooSlow = fmt.Errorf("%w: Redis answers too slowly for this TTL", driver.ErrUnavailable)

// An acquisition is one call to Acquire. It sends the op that the claim's state
// calls for, and waits for one result at a time.
type acquisition struct {
	*Claim
	createVerb protocol.Verb // Try or Acquire
	results    chan *transport.Op

	// termStart is when the claim's latest confirmed term began or, before any
	// reply, when it was first sent. Redis keeps it for at least a TTL from then.
	termStart time.Time

	profile   *transport.Profile // of the server that last confirmed it
	mailbox   *transport.Mailbox // nil until the claim has had to wait
	missed    uint64             // the subscription's count before the latest op
	announced int64              // the token that a message brought

	began  time.Time
	faults int   // in a row
	why    error // ErrBusy or ErrUnavailable, whichever was last true
}

// Acquire implements [driver.Claim].
func (c *Claim) Acquire(ctx context.Context) (driver.Grant, error) {
	a := &acquisition{Claim: c, createVerb: protocol.Acquire, began: time.Now(), why: transport.ErrNoAnswer}
	// A nested claim tries before it queues, since only a waiter's record needs
	// the list of holds, which can be long and goes with every renewal.
	if !c.req.Wait || c.req.Nesting != nil {
		a.createVerb = protocol.Try
	}
	defer a.closeMailbox()

	token, err := a.run(ctx)
	if err != nil {
		return driver.Grant{}, c.store.Explain(ctx, c.req.Key, err)
	}
	c.Life.Granted()
	c.store.Subscribe(&c.req)
	return driver.Grant{ID: c.record.ID(), Token: token, Term: driver.Term{Start: a.termStart, Length: c.req.TTL}}, nil
}

func (a *acquisition) run(ctx context.Context) (token int64, _ error) {
	for {
		o := a.await(ctx, a.send())
		if o == nil {
			break
		}
		var pause time.Duration
		switch outcome := o.Reply.Outcome; {
		case o.Fault != nil:
			if !o.Fault.Temporary || !a.mayRetry(o.Fault.Err) {
				return 0, o.Fault.Err
			}
			pause = transport.Jitter(min(RetryPause(a.faults), a.req.TTL/6))
		case o.Verb.Removes(), outcome == protocol.Again: // the next op starts again
		case outcome == protocol.Busy && o.Verb == protocol.Acquire:
			return 0, driver.ErrTooManyWaiters
		case outcome == protocol.Busy && a.req.Wait:
			a.why, a.createVerb = driver.ErrBusy, protocol.Acquire
			a.Life.Abandon()
		case outcome == protocol.Busy:
			return 0, driver.ErrBusy
		case outcome == protocol.Conflict:
			return 0, driver.Conflict(o.Reply.Limit)
		case outcome == protocol.Gone:
			a.Life.Abandon()
		case a.req.Ticket != "" && a.Life.MayBeRecreated(): // its release would not know to leave a tombstone
			a.Life.Abandon()
		case !a.confirm(o):
			if !a.mayRetry(ErrTooSlow) {
				return 0, ErrTooSlow
			}
		case outcome == protocol.Granted:
			return o.Reply.Token, nil
		default:
			a.why, a.faults = driver.ErrBusy, 0
			a.openMailbox()
			pause = a.untilNextPoll(o.Reply)
		}
		if pause > 0 && !a.sleep(ctx, pause) {
			break
		}
	}
	if a.announced == 0 {
		return 0, a.why
	}
	return a.announced, nil
}

// send starts the op that the claim needs next.
func (a *acquisition) send() *transport.Op {
	if a.Life.State() == driverkit.Absent {
		a.startAgain()
	} else if a.mayHaveExpired() {
		a.Life.Abandon()
	}
	results := make(chan *transport.Op, 1) // the last channel may yet get a late poll
	a.results, a.missed = results, a.store.subscription.Missed()
	switch a.Life.State() {
	case driverkit.Absent, driverkit.Uncertain:
		return a.create(a.createVerb, func(o *transport.Op) { results <- o })
	case driverkit.Queued, driverkit.Held:
		return a.poll(results)
	default:
		removal, _ := a.Life.BeginRemoval()
		return a.remove(removal, func(o *transport.Op, _ error) { results <- o })
	}
}

// startAgain gives the claim a new id, so that no late message about an earlier one can grant it.
func (a *acquisition) startAgain() {
	a.closeMailbox()
	var nesting *driver.Nesting
	if a.createVerb == protocol.Acquire {
		nesting = a.req.Nesting
	}
	a.record, a.termStart = a.store.Backend.Recorder.NewRecord(&a.req, nesting), time.Now()
}

// confirm takes note that o renewed the claim, and reports whether its reply
// came soon enough to act on.
func (a *acquisition) confirm(o *transport.Op) bool {
	if a.mayHaveExpired() {
		// If it did, a repeated request has made it anew under the same id, and a
		// late message about the expired one would pass for a grant of this one.
		a.Life.Abandon()
		return false
	}
	a.termStart, a.profile = o.Sent, o.Profile
	return o.Reply.Outcome != protocol.Granted || a.isFresh()
}

func (a *acquisition) mayHaveExpired() bool { return time.Since(a.termStart) > a.req.TTL-a.req.TTL/10 }

// isFresh reports whether the term leaves a holder time to renew it.
func (a *acquisition) isFresh() bool { return time.Since(a.termStart) < a.req.TTL/2 }

// mayRetry counts a fault, and reports whether to carry on.
func (a *acquisition) mayRetry(why error) bool {
	a.why = why
	a.faults++
	return a.req.Wait || mayTryAgain(why, a.faults, a.began)
}
