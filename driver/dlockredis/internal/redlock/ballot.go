package redlock

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/store"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/transport"
)

// A ballot is one attempt to hold a key on a majority of a Redlock's servers.
//
// Its token is the highest of the first majority to grant. That must be written
// back to a majority that still holds the claim: any later majority then has a
// server that has seen it, and so makes a higher one.
type ballot struct {
	*Redlock
	parts   []*store.Claim
	votes   []vote
	results chan result

	id        string
	forTicket bool
	began     time.Time
	ttl       time.Duration
	grants    int   // the servers that have granted, whatever they did next
	token     int64 // 0 until they are a majority
}

type result struct {
	member int
	op     *transport.Op
}

// A standing is where a ballot stands as a whole.
type standing uint8

const (
	open   standing = iota // it waits for the pending votes, however slow
	won                    // a majority is fenced
	losing                 // it waits for no silent server, since its grants meanwhile block everybody else
)

func newBallot(r *Redlock, req *driver.Request) *ballot {
	n := len(r.Members)
	b := &ballot{Redlock: r, parts: make([]*store.Claim, n), votes: make([]vote, n), results: make(chan result, 2*n), began: time.Now(), ttl: req.TTL}
	record := r.backend.Recorder.NewRecord(req, nil)
	b.id, b.forTicket = record.ForMember(0).ID(), req.Ticket != ""
	for i, member := range r.Members {
		b.parts[i], b.votes[i].submitted = member.NewClaim(*req), b.began
		// With one id, a server under two names would grant to both.
		b.parts[i].Try(record.ForMember(i), b.resultOf(i))
	}
	return b
}

func (b *ballot) resultOf(member int) func(*transport.Op) {
	return func(o *transport.Op) { b.results <- result{member, o} }
}

// await returns the ballot's outcome.
func (b *ballot) await(ctx context.Context) (driver.Grant, error) {
	for {
		var timeout <-chan time.Time
		standing := b.standing()
		// The first grant waits for the other servers too, to find one that is listed twice. So
		// does a ticket's, whose release may come from another client and overtake a late request.
		if standing == won && b.heardAll.Load() && !b.forTicket {
			return b.grant()
		}
		if standing != open {
			switch wait := b.timeToAnswer(); {
			case wait > 0:
				timeout = time.After(wait)
			case standing == won:
				b.heardAll.Store(true)
				return b.grant()
			default:
				return driver.Grant{}, b.failure()
			}
		}

		select {
		case r := <-b.results:
			b.count(r)
		case <-timeout:
		case <-ctx.Done():
			return driver.Grant{}, transport.ErrNoAnswer
		}
	}
}

func (b *ballot) tally() (count [voteStates]int) {
	for _, v := range b.votes {
		count[v.state]++
	}
	return count
}

func (b *ballot) standing() standing {
	count := b.tally()
	pending := count[asked] + count[writingBack]
	switch {
	case count[fenced] >= b.Majority:
		return won
	case pending == 0, count[refused] > 0 && len(b.votes)-pending >= b.Majority:
		return losing
	default:
		return open
	}
}

// timeToAnswer returns how much longer a pending vote can be expected.
func (b *ballot) timeToAnswer() (longest time.Duration) {
	for i, v := range b.votes {
		if v.isPending() {
			longest = max(longest, b.Members[i].timeToAnswer(v.submitted))
		}
	}
	return longest
}

// count records a result. Once a majority has granted, it fixes the token, and
// writes it back to each server that has granted with a lower one.
func (b *ballot) count(r result) {
	b.votes[r.member].record(r.op)
	if v := &b.votes[r.member]; b.forTicket && v.state == granted && r.op.Resent { // a ticket's release leaves no tombstone for the other copy
		v.state, v.fault = failed, faultResent
	}
	if b.votes[r.member].state != granted {
		return
	}
	b.grants++
	if b.grants == b.Majority {
		for _, v := range b.votes {
			b.token = max(b.token, v.token)
		}
	}
	for i := range b.votes {
		switch v := &b.votes[i]; {
		case v.state != granted || b.token == 0:
		case v.token == b.token, v.token > b.token && !b.forTicket: // a ticket is checked by its exact token
			v.state = fenced
		default:
			v.state, v.submitted = writingBack, time.Now()
			b.parts[i].Fence(b.token, b.resultOf(i))
		}
	}
}

func (b *ballot) grant() (driver.Grant, error) {
	if time.Since(b.began) >= b.ttl/2 {
		return driver.Grant{}, store.ErrTooSlow
	}
	for i, v := range b.votes {
		if b.forTicket && v.state != fenced { // only this client knows what may yet arrive there
			b.Members[i].release(b.parts[i], time.Now().Add(retryReleaseFor), 1, func(error) {})
		}
	}
	return driver.Grant{ID: b.id, Token: b.token, Term: driver.Term{Start: b.began, Length: b.ttl}}, nil
}

// failure is ErrBusy only if a majority answered: an outage must not pass for a holder.
func (b *ballot) failure() error {
	count := b.tally()
	answered := len(b.votes) - count[asked] - count[failed]
	if count[refused] > 0 && answered >= b.Majority {
		return driver.ErrBusy
	}
	cause := transport.ErrNoAnswer
	for _, v := range b.votes {
		if v.state == failed {
			cause = v.fault.Err
		}
	}
	return fmt.Errorf("%d of %d servers answered, and %d must: %w", answered, len(b.votes), b.Majority, cause)
}

// isHopeless reports whether another ballot would fail too, whoever holds the lock.
func (b *ballot) isHopeless() bool {
	broken := 0
	for _, v := range b.votes {
		if v.state == failed && !v.fault.Temporary {
			broken++
		}
	}
	return broken > len(b.votes)-b.Majority
}

// triesUsed returns how many of maxTries a failed ballot counts for. Callers
// that arrive together can split the servers so that none has a majority, and if
// all then gave up, all would be told that a free lock is busy.
func (b *ballot) triesUsed() int {
	switch refusals := b.tally()[refused]; {
	case refusals >= b.Majority && b.grants == 0:
		// Either the lock is held, or it is split among others. Those had grants,
		// so they try again and one of them takes it.
		return maxTries
	case refusals < b.Majority && errors.Is(b.failure(), driver.ErrBusy):
		return 0 // nobody is known to hold a majority
	default:
		return 1
	}
}

// pause returns how much of window to wait after a failed ballot. Rivals would split the servers again,
// unless their pauses differ by more than a ballot takes. So after a split, the one that had the first live server goes first.
func (b *ballot) pause(window time.Duration) time.Duration {
	switch first := slices.IndexFunc(b.votes, func(v vote) bool { return v.state != asked && v.state != failed }); {
	case b.triesUsed() > 0:
		return rand.N(window)
	case b.votes[first].state != refused:
		return window/8 + rand.N(window/8)
	default:
		return window*3/4 + rand.N(window/4)
	}
}
