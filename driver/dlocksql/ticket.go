package dlocksql

import (
	"context"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/driverkit"
)

// A ticket's claim has the digest as its id, so an entry needs no reading to check it.

// ExtendTicket implements [driver.Ticketer].
func (b *Backend) ExtendTicket(ctx context.Context, t driver.Ticket) (driver.Grant, error) {
	c := &claim{backend: b, req: driver.Request{Key: t.Key, TTL: t.TTL}, id: t.ID, token: t.Token}
	o, err := c.perform(ctx, t, b.renewals, renewEntry(t.ID))
	if err != nil {
		return driver.Grant{}, err
	}
	term, err := c.renewed(o, driver.ErrTicketEnded)
	return driver.Grant{ID: t.ID, Token: t.Token, Term: term}, err
}

// ReleaseTicket implements [driver.Ticketer].
func (b *Backend) ReleaseTicket(ctx context.Context, t driver.Ticket) error {
	c := &claim{backend: b, req: driver.Request{Key: t.Key}}
	o, err := c.perform(ctx, t, b.changes, leaveEntry(t.ID, 0))
	if err == nil && !o.found && !o.repeated {
		return driver.ErrTicketEnded
	}
	return err
}

func (c *claim) perform(ctx context.Context, t driver.Ticket, batcher *driverkit.Batcher[*op], entry string) (*op, error) {
	if t.ID != t.Digest {
		return nil, driver.ErrTicketEnded
	}
	done := make(chan *op, 1)
	batcher.Submit(c.newOp(entry, c.req.TTL, func(o *op) { done <- o }))
	select {
	case o := <-done:
		return o, o.err
	case <-ctx.Done():
		return nil, errNoAnswer
	}
}
