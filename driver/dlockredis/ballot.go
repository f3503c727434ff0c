package dlockredis

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/go-dlock/dlock/driver"
)

// stragglerPatience is the least that a server gets to answer after a majority
// has. It gets as long again as they took, if that is more.
const stragglerPatience = 100 * time.Millisecond

// A ballot is one attempt to hold a key on a majority of a Redlock's servers.
//
// Its token is the highest of the first majority to grant. That must be written
// back to a majority that still holds the claim: any later majority then has a
// server that has seen it, and so makes a higher one.
type ballot struct {
	*Redlock
	parts   []*claim
	results chan *op
	began   time.Time
	took    time.Duration

	votes   []vote
	token   int64 // 0 until a majority has granted
	granted int
}

// A vote is where one server stands.
type vote struct {
	pending bool  // an op is out
	token   int64 // its own, if it granted
	fenced  bool  // it holds the claim, and has seen the ballot's token
	busy    bool  // another holds it there
	fault   *fault
}

func newBallot(r *Redlock, req driver.Request) *ballot {
	n := len(r.members)
	b := &ballot{Redlock: r, parts: make([]*claim, n), votes: make([]vote, n), results: make(chan *op, 2*n), began: time.Now()}
	record := r.records.newRecord(&req)
	for i, member := range r.members {
		// With one id, a server under two names would grant to both.
		b.parts[i] = newClaim(member, req)
		b.parts[i].record, b.votes[i].pending = record.forMember(i), true
		b.parts[i].create(verbTry, b.results)
	}
	return b
}

// hold waits for the outcome.
func (b *ballot) hold(ctx context.Context) (driver.Grant, error) {
	defer func() { b.took = time.Since(b.began) }()
	var impatient <-chan time.Time
	for {
		select {
		case o := <-b.results:
			b.count(o)
		case <-impatient:
			return driver.Grant{}, b.failure()
		case <-ctx.Done():
			return driver.Grant{}, errNoAnswer
		}

		switch fenced, pending, lively, refused := b.tally(); {
		case fenced >= b.majority:
			return b.win(ctx)
		case pending == 0 || (lively == 0 && refused > 0 && len(b.votes)-pending >= b.majority):
			return driver.Grant{}, b.failure()
		case impatient == nil && refused > 0 && len(b.votes)-pending >= b.majority:
			impatient = time.After(b.patience())
		}
	}
}

func (b *ballot) patience() time.Duration { return max(time.Since(b.began), stragglerPatience) }

func (b *ballot) win(ctx context.Context) (driver.Grant, error) {
	if !b.vetted.Load() {
		b.hearOut(ctx)
		b.vetted.Store(true)
	}
	ttl := b.parts[0].req.TTL
	if time.Since(b.began) >= ttl/2 {
		return driver.Grant{}, errTooSlow
	}
	return driver.Grant{Token: b.token, Term: driver.Term{Start: b.began, Length: ttl}}, nil
}

// hearOut waits for the slower servers, so that one which is listed twice is
// found out before the first grant.
func (b *ballot) hearOut(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, b.patience())
	defer cancel()
	for _, pending, _, _ := b.tally(); pending > 0; _, pending, _, _ = b.tally() {
		select {
		case o := <-b.results:
			b.count(o)
		case <-ctx.Done():
			return
		}
	}
}

func (b *ballot) count(o *op) {
	var v *vote
	for i, part := range b.parts {
		if part == o.claim {
			v = &b.votes[i]
		}
	}
	switch v.pending = false; {
	case o.fault != nil:
		v.fault = o.fault
	case o.reply.outcome == granted:
		v.token = o.reply.token
		b.granted++
		b.writeBack()
	case o.reply.outcome == done:
		v.fenced = true
	case o.reply.outcome == busy || o.reply.outcome == conflict: // with a semaphore of that one server
		v.busy = true
	default:
		v.fault = &fault{err: errTooSlow, passing: true} // it expired before the write-back
	}
}

// writeBack fixes the token once a majority has granted, and sends it to each
// server that has granted with a lower one.
func (b *ballot) writeBack() {
	if b.granted < b.majority {
		return
	}
	if b.token == 0 {
		for _, v := range b.votes {
			b.token = max(b.token, v.token)
		}
	}
	for i, part := range b.parts {
		switch v := &b.votes[i]; {
		case v.token >= b.token:
			v.fenced = true
		case v.token > 0 && !v.pending && !v.fenced && v.fault == nil:
			o := part.newOp(verbFence, func(o *op) { b.results <- o })
			o.record += " " + strconv.FormatInt(b.token, 10)
			v.pending = true
			part.backend.servers.submit(o)
		}
	}
}

// tally counts the votes. lively are the pending ones whose server is not known to be silent.
func (b *ballot) tally() (fenced, pending, lively, refused int) {
	for i, v := range b.votes {
		switch {
		case v.fenced:
			fenced++
		case v.busy:
			refused++
		case v.pending:
			if pending++; !b.members[i].servers.(*node).urgent.isSilent(stragglerPatience) {
				lively++
			}
		}
	}
	return fenced, pending, lively, refused
}

// failure is ErrBusy only if a majority answered: an outage must not pass for a holder.
func (b *ballot) failure() error {
	answered, refused, cause := 0, false, errNoAnswer
	for _, v := range b.votes {
		switch {
		case v.fault != nil:
			cause = v.fault.err
		case v.busy || v.token > 0:
			answered, refused = answered+1, refused || v.busy
		}
	}
	if refused && answered >= b.majority {
		return driver.ErrBusy
	}
	return fmt.Errorf("%d of %d servers answered, and %d must: %w", answered, len(b.votes), b.majority, cause)
}

// isHopeless reports whether another ballot would fail too, whoever holds the lock.
func (b *ballot) isHopeless() bool {
	broken := 0
	for _, v := range b.votes {
		if v.fault != nil && !v.fault.passing {
			broken++
		}
	}
	return broken > len(b.votes)-b.majority
}

// isOverdue reports whether a ballot that was cut short shows an outage.
func (b *ballot) isOverdue() bool { return b.took > overdueAfter }
