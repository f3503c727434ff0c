package dlock

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/go-dlock/dlock/driver"
)

// resumedRenewal is the longest between a resumed lease's renewals. The store cannot
// tell it of a revocation, since it knows only the client that took the ticket.
const resumedRenewal = 500 * time.Millisecond

// Resume returns a lease on the ticket's lock, with the ticket's token, which is
// renewed like any other. Unlocking it leaves the ticket held, for a full TTL. If
// the ticket has ended the error is [ErrLost], even if the lock is free.
//
// A ticket has one lease at a time in all processes, so Resume waits for an earlier
// one, until ctx ends. Of the options, [WithWaitTimeout], [WithMaxHold] and [WithAsyncUnlock] apply.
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

func (r *resumption) claim(h *hold, req driver.Request) (driver.Claim, error) {
	return &resumedClaim{resumption: r, hold: h, ticket: r.ticketFor(req.Key)}, nil
}

// A resumedClaim is one use of a ticket's claim. While that lasts, the store lets
// nobody else use the claim or remove it.
type resumedClaim struct {
	*resumption
	hold    *hold
	ticket  driver.Ticket
	user    string // empty if the store has no use of ours; fixed once Acquire has returned
	granted bool
	ending  bool // the ticket has been released; Client.mu guards it

	calls    sync.RWMutex // Release waits for renewals, since a late one would start the use again
	releases int          // the attempts so far
}

// use extends the ticket, and our use of it by d.
func (r *resumedClaim) use(ctx context.Context, d time.Duration) (driver.Grant, error) {
	t := r.ticket
	t.User, t.UseFor = r.user, d
	grant, err := r.ticketer.ExtendTicket(ctx, t)
	grant.Term.Length = d
	return grant, err
}

// term is short enough for the ticket to outlive a process that dies using it.
func (r *resumedClaim) term() time.Duration { return min(r.client.ttl, max(r.TTL/2, minTTL)) }

func (r *resumedClaim) Acquire(ctx context.Context) (grant driver.Grant, err error) {
	err = whileBusy(ctx, func() (err error) {
		r.user = rand.Text()
		grant, err = r.use(ctx, r.term())
		if errors.Is(err, ErrBusy) {
			if _, err := r.use(ctx, 0); err == nil { // a minority of a Redlock's servers may have agreed
				r.user = ""
			}
		}
		return err
	})
	if err == nil {
		r.client.mu.Lock()
		defer r.client.mu.Unlock()
		r.granted, r.client.resumed[r.ticket] = true, r
	}
	return grant, err
}

func (r *resumedClaim) Renew(report func(driver.Term, error)) {
	go func() {
		r.calls.RLock()
		grant, err := driver.Grant{}, ErrReleased
		if r.releases == 0 {
			grant, err = r.use(context.Background(), r.term())
		}
		r.calls.RUnlock()
		report(grant.Term, err)
	}()
}

func (r *resumedClaim) Release(report func(error)) {
	if r.user == "" {
		report(nil)
		return
	}
	go func() {
		r.calls.Lock()
		r.releases++
		isRetry := r.releases > 1
		r.calls.Unlock()
		err := r.leave()
		if errors.Is(err, ErrLost) && (isRetry || !r.granted) { // an attempt that went unconfirmed may have removed it
			err = nil
		}
		report(err)
	}()
}

// leave ends our use of the ticket, and the ticket too if it was released or revoked meanwhile.
func (r *resumedClaim) leave() error {
	c := r.client
	c.mu.Lock()
	if c.resumed[r.ticket] == r {
		delete(c.resumed, r.ticket)
	}
	ending := r.ending
	c.mu.Unlock()

	ctx, cancel := context.WithTimeout(context.Background(), r.TTL+unlockTimeout)
	defer cancel()
	if !ending {
		if _, err := r.use(ctx, 0); !errors.Is(err, ErrRevoked) || !r.granted {
			return err
		}
	}
	return c.remove(ctx, r.ticket, r.user)
}

// releaseOnUnlock reports whether a live lease of this client has resumed t, and will release it.
func (c *Client) releaseOnUnlock(t driver.Ticket) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	r := c.resumed[t]
	if r == nil || r.hold.users == 0 { // a lease that is lost may never be unlocked
		return false
	}
	r.ending = true
	return true
}
