package redlock

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/protocol"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/store"
)

// ExtendTicket implements [driver.Ticketer].
func (r *Redlock) ExtendTicket(ctx context.Context, t driver.Ticket) (driver.Grant, error) {
	began := time.Now()
	var lost atomic.Int32
	var revoked atomic.Bool
	tokens, err := store.FanOut(ctx, r.Members, r.Majority, func(m *Member) (int64, error) {
		token, err := m.RenewTicket(ctx, m.partOf(t))
		if errors.Is(err, driver.ErrRevoked) {
			revoked.Store(true)
		} else if errors.Is(err, driver.ErrLost) {
			lost.Add(1)
			err = errNoPart
		}
		return token, err
	})
	switch {
	case revoked.Load():
		err = driver.ErrRevoked
	case int(lost.Load()) > len(r.Members)-r.Majority:
		err = driver.ErrTicketEnded
	case err == nil && (t.Token <= 0 || slices.Max(tokens) < t.Token): // any majority has a server with the ballot's token, or a later one
		err = driver.ErrTicketEnded
	}
	return driver.Grant{ID: t.ID, Token: t.Token, Term: driver.Term{Start: began, Length: t.TTL}}, err
}

// errNoPart is no loss by itself: a silent server may still complete the majority.
var errNoPart = errors.Join(driver.ErrUnavailable, errors.New("a server no longer has the claim"))

// ReleaseTicket implements [driver.Ticketer].
func (r *Redlock) ReleaseTicket(ctx context.Context, t driver.Ticket) error {
	return r.onHolder(ctx, driver.ErrTicketEnded, func(m *Member) error { return m.ReleaseTicket(ctx, m.partOf(t)) })
}

func (m *Member) partOf(t driver.Ticket) driver.Ticket {
	t.ID = protocol.IDOnMember(t.ID, m.index)
	return t
}
