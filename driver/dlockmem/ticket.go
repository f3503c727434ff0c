package dlockmem

import (
	"context"

	"github.com/go-dlock/dlock/driver"
)

// ExtendTicket implements [driver.Ticketer].
func (b *Backend) ExtendTicket(_ context.Context, t driver.Ticket) (driver.Grant, error) {
	c, err := b.find(t)
	if err != nil {
		return driver.Grant{}, err
	}
	term, err := c.renew()
	return driver.Grant{ID: t.ID, Token: t.Token, Term: term}, err
}

// ReleaseTicket implements [driver.Ticketer].
func (b *Backend) ReleaseTicket(_ context.Context, t driver.Ticket) error {
	c, err := b.find(t)
	if err != nil {
		return err
	}
	return c.release()
}

func (b *Backend) find(t driver.Ticket) (*claim, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch c := b.holder(t.Key, t.ID); {
	case b.outages > 0:
		return nil, errOutage
	case c == nil || c.req.Ticket != t.Digest || c.grant.Token != t.Token:
		return nil, driver.ErrTicketEnded
	default:
		return c, nil
	}
}
