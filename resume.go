package dlock

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/go-dlock/dlock/driver"
)

// Resume returns a lease on the ticket's lock, with the ticket's token, which is
// renewed like any other. Unlocking it leaves the ticket held, for a full TTL. If
// the ticket has ended the error is [ErrLost], even if the lock is free.
//
// A ticket has one lease at a time in all processes, so Resume waits for an earlier
// one, until ctx ends. Of the options, [WithWaitTimeout] and [WithMaxHold] apply.
func (c *Client) Resume(ctx context.Context, t Ticket, opts ...Option) (*Lease, error) {
	d, err := t.parse()
	if err != nil {
		return nil, lockError("", err)
	}
	locker := c.newLocker(d.keys(), d.Mode, d.Limit, opts)
	ticketer, err := capability[driver.Ticketer](ctx, c)
	if err != nil {
		return nil, lockError(locker.soleKey(), err)
	}
	locker.source = &resumption{d, c, ticketer}
	return locker.acquire(ctx, true)
}

// A resumption is the source of the claims of a resumed lease.
type resumption struct {
	ticketData
	client   *Client
	ticketer driver.Ticketer
}

func (r *resumption) ticketFor(key string) driver.Ticket {
	return r.forBackend(r.Claims[slices.IndexFunc(r.Claims, func(c ticketClaim) bool { return string(c.Key) == key })])
}

// mayEnter lets no other lease on the key vouch for the ticket.
func (r *resumption) mayEnter(h *hold) (bool, error) {
	outer, isResumed := h.claim.(*resumedClaim)
	return isResumed && outer.ticket == r.ticketFor(h.key), nil
}

func (r *resumption) claim(req driver.Request) (driver.Claim, error) {
	return &resumedClaim{resumption: r, ticket: r.ticketFor(req.Key)}, nil
}

// turnPrefix begins the key of a ticket's turn: an ordinary mutex, left out of
// listings, that is held by whoever resumes or removes the ticket's claim. So two
// leases on one ticket never overlap, nor one and the ticket's successor.
const turnPrefix = "dlock:turn:"

func turnKey(claimID string) string {
	return fmt.Sprintf("%s%.16x", turnPrefix, sha256.Sum256([]byte(claimID)))
}

// takeTurn waits for a busy turn, but not for the end of an outage. Whatever the
// error, the caller must release a claim that is not nil.
func (c *Client) takeTurn(ctx context.Context, t driver.Ticket) (turn driver.Claim, grant driver.Grant, err error) {
	req := driver.Request{Key: turnKey(t.ID), TTL: c.ttl, Identity: c.identity, Recheck: c.onRecheck, Logger: c.log}
	for ; ; req.Wait = true {
		turn, err = c.backend.Claim(req)
		if err != nil {
			return nil, grant, err
		}
		grant, err = turn.Acquire(ctx)
		if req.Wait || !errors.Is(err, ErrBusy) {
			return turn, grant, err
		}
		turn.Release(func(error) {})
	}
}

// revokeTurn tells a lease that has resumed a revoked ticket. The store knows only
// the client that took the ticket. If this fails, the lease hears when it next renews.
func (c *Client) revokeTurn(ctx context.Context, revoker driver.Revoker, claimID string) {
	inspector, canInspect := revoker.(driver.Inspector)
	if _, hasTickets := revoker.(driver.Ticketer); !canInspect || !hasTickets {
		return
	}
	key := turnKey(claimID)
	if turns, err := inspector.Inspect(ctx, []string{key}); err == nil && len(turns[0].Holders) > 0 {
		_ = revoker.Revoke(ctx, key, turns[0].Holders[0].ID)
	}
}

// A resumedClaim is a ticket's claim and its turn, renewed together.
type resumedClaim struct {
	*resumption
	ticket driver.Ticket
	turn   driver.Claim // nil if it was never asked for

	granted bool  // and Release has yet to deal with the ticket
	outcome error // of dealing with it
	ending  bool  // the ticket has been released; Client.mu guards it
}

func (r *resumedClaim) Acquire(ctx context.Context) (driver.Grant, error) {
	turn, turnGrant, err := r.client.takeTurn(ctx, r.ticket)
	r.turn = turn
	if err != nil {
		return driver.Grant{}, err
	}
	grant, err := r.ticketer.ExtendTicket(ctx, r.ticket) // only now, since whoever had the turn may have removed it
	if err != nil {
		return driver.Grant{}, err
	}
	grant.Term, r.granted = shorter(grant.Term, turnGrant.Term), true

	r.client.mu.Lock()
	defer r.client.mu.Unlock()
	r.client.resumed[r.ticket] = r
	return grant, nil
}

// shorter returns the term that ends first.
func shorter(a, b driver.Term) driver.Term {
	if b.Start.Add(b.Length).Before(a.Start.Add(a.Length)) {
		return b
	}
	return a
}

func (r *resumedClaim) Renew(report func(driver.Term, error)) {
	r.turn.Renew(func(turn driver.Term, err error) {
		if err != nil {
			report(driver.Term{}, err)
			return
		}
		go func() {
			grant, err := r.ticketer.ExtendTicket(context.Background(), r.ticket)
			report(shorter(grant.Term, turn), err)
		}()
	})
}

// Release relies on a hold making one attempt at a time.
func (r *resumedClaim) Release(report func(error)) {
	if r.turn == nil {
		report(nil)
		return
	}
	go func() {
		if r.granted {
			r.outcome = r.leaveTicket()
			if errors.Is(r.outcome, ErrUnavailable) {
				report(r.outcome)
				return
			}
			r.granted = false
		}
		r.turn.Release(func(err error) { report(cmp.Or(err, r.outcome)) })
	}()
}

// leaveTicket extends the ticket a last time, or removes it if it was released or revoked.
func (r *resumedClaim) leaveTicket() error {
	c, ctx := r.client, context.Background()
	c.mu.Lock()
	if c.resumed[r.ticket] == r {
		delete(c.resumed, r.ticket)
	}
	ending := r.ending
	c.mu.Unlock()

	if !ending {
		if _, err := r.ticketer.ExtendTicket(ctx, r.ticket); !errors.Is(err, ErrRevoked) {
			return err
		}
	}
	return r.ticketer.ReleaseTicket(ctx, r.ticket)
}

// releaseOnUnlock reports whether a lease of this client has resumed t, and will release it.
func (c *Client) releaseOnUnlock(t driver.Ticket) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.resumed[t]
	if r != nil {
		r.ending = true
	}
	return r != nil
}
