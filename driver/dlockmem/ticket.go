package dlockmem

import (
	"context"
	"time"

	"github.com/go-dlock/dlock/driver"
)

// ExtendTicket implements [driver.Ticketer].
func (b *Backend) ExtendTicket(_ context.Context, t driver.Ticket) (driver.Grant, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	c, err := b.find(t)
	if err != nil {
		return driver.Grant{}, err
	}
	switch usedByAnother := c.isUsedByAnother(t.User); {
	case c.revoked:
	case !usedByAnother:
		c.user, c.usedUntil = t.User, time.Now().Add(t.UseFor)
	case t.UseFor > 0:
		return driver.Grant{}, driver.ErrBusy
	}
	term, err := c.renew()
	return driver.Grant{ID: t.ID, Token: t.Token, Term: term}, err
}

// ReleaseTicket implements [driver.Ticketer].
func (b *Backend) ReleaseTicket(_ context.Context, t driver.Ticket) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	c, err := b.find(t)
	if err != nil {
		return err
	} else if c.isUsedByAnother(t.User) {
		return driver.ErrBusy
	}
	c.remove()
	return nil
}

func (b *Backend) find(t driver.Ticket) (*claim, error) {
	switch c := b.holder(t.Key, t.ID); {
	case b.outages > 0:
		return nil, errOutage
	case c == nil || c.req.Ticket != t.Digest || c.grant.Token != t.Token || !c.holdsAt(time.Now()):
		return nil, driver.ErrTicketEnded
	default:
		return c, nil
	}
}

func (c *claim) isUsedByAnother(user string) bool {
	return c.user != user && time.Now().Before(c.usedUntil)
}
