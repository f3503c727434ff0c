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
	began := time.Now()
	token, err := s.RenewTicket(ctx, t)
	if err == nil && token != t.Token {
		err = driver.ErrTicketEnded
	}
	return driver.Grant{ID: t.ID, Token: token, Term: driver.Term{Start: began, Length: t.TTL}}, err
}

// RenewTicket is ExtendTicket, but leaves it to the caller to compare the token.
func (s *Store) RenewTicket(ctx context.Context, t driver.Ticket) (token int64, _ error) {
	switch o, err := s.onTicket(ctx, protocol.ExtendTicket, t); {
	case err != nil:
		return 0, err
	case o.Reply.Outcome == protocol.Gone:
		return 0, driver.ErrTicketEnded
	case o.Reply.Outcome == protocol.Revoked:
		return 0, driver.ErrRevoked
	default:
		return o.Reply.Token, nil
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
	ops, err := s.operate(ctx, verb, protocol.Record(protocol.RecordVersion+t.ID+" "+t.Digest), []string{t.Key})
	if err != nil {
		return nil, err
	} else if ops[0].Fault != nil {
		return nil, ops[0].Fault.Err
	}
	return ops[0], nil
}
