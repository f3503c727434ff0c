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
	o, err := c.perform(ctx, t, b.renewals, useEntry(t))
	if err != nil {
		return driver.Grant{}, err
	}
	term, err := c.renewed(o, driver.ErrTicketEnded)
	if err == nil && t.UseFor > 0 && o.row.byID[t.ID].user != t.User {
		err = driver.ErrBusy
	}
	return driver.Grant{ID: t.ID, Token: t.Token, Term: term}, err
}

// ReleaseTicket implements [driver.Ticketer].
func (b *Backend) ReleaseTicket(ctx context.Context, t driver.Ticket) error {
	c := &claim{backend: b, req: driver.Request{Key: t.Key}}
	switch o, err := c.perform(ctx, t, b.changes, dropEntry(t)); {
	case err != nil:
		return err
	case o.row.byID[t.ID] != nil:
		return driver.ErrBusy
	case !o.found && !o.repeated:
		return driver.ErrTicketEnded
	default:
		return nil
	}
}

func (c *claim) perform(ctx context.Context, t driver.Ticket, batcher *driverkit.Batcher[*op], entry string) (*op, error) {
	if t.ID != t.Digest || !isID(t.ID) {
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

// buryLateJoins leaves the tombstone now that the release of a ticket would not know to leave.
func (c *claim) buryLateJoins(m *member) {
	if c.life.MayBeRecreated() {
		c.backend.changes.Submit(c.newOp(tombstoneEntry(c.id, m.expires), c.req.TTL, func(*op) {}))
	}
}
