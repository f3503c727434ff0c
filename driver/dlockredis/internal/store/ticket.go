package store

import (
	"context"
	"time"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/protocol"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/transport"
)

// ExtendTicket implements [driver.Ticketer].
func (s *Store) ExtendTicket(ctx context.Context, t driver.Ticket) (driver.Grant, error) {
	grant := driver.Grant{ID: t.ID, Token: t.Token, Term: driver.Term{Start: time.Now(), Length: t.TTL}}
	switch o, err := s.onTicket(ctx, protocol.ExtendTicket, t); {
	case err != nil:
		return grant, err
	case o.Reply.Outcome == protocol.Revoked:
		return grant, driver.ErrRevoked
	case o.Reply.Outcome != protocol.Granted || o.Reply.Token != t.Token:
		return grant, driver.ErrTicketEnded
	default:
		return grant, nil
	}
}

// ReleaseTicket implements [driver.Ticketer].
func (s *Store) ReleaseTicket(ctx context.Context, t driver.Ticket) error {
	o, err := s.onTicket(ctx, protocol.ReleaseTicket, t)
	if err == nil && o.Reply.Outcome == protocol.Gone && !o.Resent {
		return driver.ErrTicketEnded
	}
	return err
}

func (s *Store) onTicket(ctx context.Context, verb protocol.Verb, t driver.Ticket) (*transport.Op, error) {
	if len(t.ID) != protocol.IDLength {
		return nil, driver.ErrTicketEnded
	}
	switch ops, err := s.operate(ctx, verb, protocol.TicketRecord(t), []string{t.Key}, nil); {
	case err != nil:
		return nil, err
	case ops[0].Fault != nil:
		return nil, ops[0].Fault.Err
	case ops[0].Reply.Outcome == protocol.Busy:
		return nil, driver.ErrBusy
	default:
		return ops[0], nil
	}
}
