package redlock

import (
	"context"
	"errors"
	"time"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/protocol"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/store"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/transport"
)

// retryReleaseFor is how long a server that missed a ticket's release is asked again.
const retryReleaseFor = time.Minute

// ExtendTicket implements [driver.Ticketer]. It is decided as a renewal is.
func (r *Redlock) ExtendTicket(ctx context.Context, t driver.Ticket) (driver.Grant, error) {
	grant := driver.Grant{ID: t.ID, Token: t.Token, Term: driver.Term{Start: time.Now(), Length: t.TTL}}
	answers, outcome := &renewal{claim: &claim{redlock: r}}, make(chan error, 1)
	for _, m := range r.Members {
		go func() {
			_, err := m.ExtendTicket(m.Backend.Life, m.partOf(t))
			if decided, err := answers.count(err); decided {
				outcome <- err
			}
		}()
	}
	select {
	case err := <-outcome:
		return grant, err
	case <-ctx.Done():
		return grant, transport.ErrNoAnswer
	}
}

// ReleaseTicket implements [driver.Ticketer]. A lease's majority refuses, so none can be clear while one lasts.
func (r *Redlock) ReleaseTicket(ctx context.Context, t driver.Ticket) error {
	giveUp := time.Now().Add(retryReleaseFor)
	return r.onHolder(ctx, driver.ErrTicketEnded, func(m *Member) error { return m.releaseTicket(m.partOf(t), giveUp, 1) })
}

// releaseTicket returns the first answer, and does its retries in the background.
func (m *Member) releaseTicket(part driver.Ticket, giveUp time.Time, attempt int) error {
	err := m.ReleaseTicket(m.Backend.Life, part)
	if errors.Is(err, driver.ErrUnavailable) && time.Now().Before(giveUp) && m.Backend.Life.Err() == nil {
		time.AfterFunc(4*store.RetryPause(attempt), func() { _ = m.releaseTicket(part, giveUp, attempt+1) })
	}
	return err
}

func (m *Member) partOf(t driver.Ticket) driver.Ticket {
	t.ID = protocol.IDOnMember(t.ID, m.index)
	return t
}
