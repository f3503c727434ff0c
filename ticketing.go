package dlock

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-dlock/dlock/driver"
)

// Ticket waits for the lock as [Locker.Lock] does, and returns it as a [Ticket]
// that lasts for the locker's TTL. It does not re-enter a lock that ctx carries,
// and cannot keep to [WithMaxHold]. On ZooKeeper it is [errors.ErrUnsupported].
func (l *Locker) Ticket(ctx context.Context) (Ticket, error) { return l.issue(ctx, true) }

// TryTicket is like Ticket, but takes the lock as [Locker.TryLock] does.
func (l *Locker) TryTicket(ctx context.Context) (Ticket, error) { return l.issue(ctx, false) }

// issue takes an ordinary lease, and unlocks it in a way that leaves its claims in the store.
func (l *Locker) issue(ctx context.Context, wait bool) (Ticket, error) {
	if _, err := capability[driver.Ticketer](ctx, l.client); err != nil {
		return "", lockError(l.soleKey(), err)
	} else if l.maxHold > 0 {
		return "", lockError(l.soleKey(), fmt.Errorf("%w: a ticket cannot keep to WithMaxHold; it ends when nobody extends it", ErrInvalid))
	}
	issuer := *l
	issuer.source = &issuance{backend: l.client.backend, ticketData: ticketData{Mode: l.mode, Limit: l.limit, TTL: l.ttl}}
	lease, err := issuer.acquire(ctx, wait)
	if err != nil {
		return "", err
	}
	return issuer.source.(*issuance).finish(ctx, lease)
}

// An issuance is the source of the claims for one new ticket.
type issuance struct {
	ticketData
	backend driver.Backend
	issued  atomic.Bool // the claims are the ticket's, and no longer the lease's to release
}

var errTicketInside = fmt.Errorf("%w: the context holds this key, and a ticket can neither re-enter it nor wait for it", ErrDeadlock)

func (*issuance) mayEnter(*hold) (bool, error) { return false, errTicketInside }

func (i *issuance) claim(_ *hold, req driver.Request) (driver.Claim, error) {
	c := &issuedClaim{issuance: i, ticketClaim: ticketClaim{Key: []byte(req.Key), Secret: rand.Text()}}
	req.Ticket = i.forBackend(c.ticketClaim).Digest
	var err error
	c.Claim, err = i.backend.Claim(req)
	return c, err
}

func (i *issuance) finish(ctx context.Context, lease *Lease) (Ticket, error) {
	for _, s := range lease.shares {
		i.Claims = append(i.Claims, s.hold.claim.(*issuedClaim).ticketClaim)
	}
	var err error
	if first := lease.shares[0].hold.claim.(*issuedClaim); time.Since(first.termStart) > min(i.TTL/10, time.Second) {
		err = lease.locker.client.extend(ctx, i.ticketData) // a waiter is granted only what is left of its term
	}
	if lost := lease.Err(); errors.Is(lost, ErrClosed) {
		err = ErrClosed
	} else if lost != nil || errors.Is(err, ErrLost) {
		err = errLapsed
	}
	i.issued.Store(err == nil)
	_ = lease.Unlock() // a loss from now on is the ticket's, whose next use reports it
	if err != nil {
		return "", lockError(lease.locker.soleKey(), withContextError(ctx, err))
	}
	return i.encode(), nil
}

type issuedClaim struct {
	driver.Claim
	ticketClaim
	issuance  *issuance
	termStart time.Time
}

func (c *issuedClaim) Acquire(ctx context.Context) (driver.Grant, error) {
	grant, err := c.Claim.Acquire(ctx)
	c.ID, c.Token, c.termStart = grant.ID, grant.Token, grant.Term.Start
	return grant, err
}

func (c *issuedClaim) Release(report func(error)) {
	if c.issuance.issued.Load() {
		report(nil)
	} else {
		c.Claim.Release(report)
	}
}

// Extend makes the ticket last for its TTL, counted from before the call. It fails
// with [ErrLost] if the ticket has expired or been released, even if the lock is
// free, and with [ErrRevoked]. Release it then all the same: a revoked ticket keeps
// its lock until its TTL is over, as does one on several keys that has lost one.
func (c *Client) Extend(ctx context.Context, t Ticket) error {
	d, err := t.parse()
	if err == nil {
		err = c.extend(ctx, d)
	}
	return operatorError(ctx, "extend", soleKey(d.keys()), err)
}

func (c *Client) extend(ctx context.Context, d ticketData) error {
	ticketer, err := capability[driver.Ticketer](ctx, c)
	for i := 0; err == nil && i < len(d.Claims); i++ {
		named := d.forBackend(d.Claims[i])
		named.User = rand.Text()
		_, err = ticketer.ExtendTicket(ctx, named)
	}
	return err
}

// Release ends the ticket and frees its lock. The error is [ErrLost] if it had ended already.
//
// No work is cut short. If another client has the ticket resumed, Release waits for
// that lease, until ctx ends. If this one has, it leaves the release to that lease's Unlock.
func (c *Client) Release(ctx context.Context, t Ticket) error {
	d, err := t.parse()
	for _, claim := range d.Claims {
		if named := d.forBackend(claim); !c.releaseOnUnlock(named) {
			err = moreSerious(err, c.remove(ctx, named, rand.Text()))
		}
	}
	return operatorError(ctx, "release", soleKey(d.keys()), err)
}

// moreSerious prefers the failure that is worth another try.
func moreSerious(a, b error) error {
	if a == nil || (b != nil && errors.Is(a, ErrLost)) {
		return b
	}
	return a
}

// Evict frees key from a ticket that the caller does not have, for a take-over.
// claimID is that of its [ClaimInfo]. If that is not a holder with a ticket, the
// error is [ErrNotHeld]. While the ticket is resumed, Evict waits, until ctx ends.
//
// Unlike after [Client.Revoke], the successor enters at once. So evict only a
// holder that does its work under [Client.Resume], which from now on fails.
func (c *Client) Evict(ctx context.Context, key, claimID string) error {
	lock, err := c.inspect(ctx, key)
	if i := slices.IndexFunc(lock.Holders, func(h ClaimInfo) bool { return h.ID == claimID && h.Ticket != "" }); i >= 0 {
		err = c.remove(ctx, driver.Ticket{Key: key, ID: claimID, Digest: lock.Holders[i].Ticket, Token: lock.Holders[i].Token}, rand.Text())
	} else if err == nil {
		err = ErrNotHeld
	}
	if errors.Is(err, ErrLost) {
		err = ErrNotHeld
	}
	return operatorError(ctx, "evict", key, err)
}

// remove takes a ticket's claim out of the store, once it is in use by nobody but user.
func (c *Client) remove(ctx context.Context, t driver.Ticket, user string) error {
	t.User = user
	wasHeld := false
	return whileBusy(ctx, func() error {
		ticketer, err := capability[driver.Ticketer](context.WithoutCancel(ctx), c)
		if err == nil {
			err = ticketer.ReleaseTicket(ctx, t)
		}
		if wasHeld && errors.Is(err, ErrLost) {
			return nil
		}
		wasHeld = true
		return err
	})
}

// whileBusy polls, since a ticket's use is short and has no queue.
func whileBusy(ctx context.Context, try func() error) error {
	for pause, waited := 4*time.Millisecond, false; ; pause, waited = min(2*pause, 100*time.Millisecond), true {
		err := try()
		if waited && ctx.Err() != nil && errors.Is(err, ErrUnavailable) { // the wait ran out during a call
			return ErrBusy
		} else if !errors.Is(err, ErrBusy) {
			return err
		}
		select {
		case <-time.After(pause/2 + mathrand.N(pause)):
		case <-ctx.Done():
			return err
		}
	}
}
