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

// ExtendTicket implements [driver.Ticketer]. It is decided as a renewal is, except that
// users who have split the servers do not wait for a silent one, and block each other meanwhile.
func (r *Redlock) ExtendTicket(ctx context.Context, t driver.Ticket) (driver.Grant, error) {
	grant := driver.Grant{ID: t.ID, Token: t.Token, Term: driver.Term{Start: time.Now(), Length: t.TTL}}
	answers := make(chan error, len(r.Members))
	for _, m := range r.Members {
		if t.UseFor > 0 {
			m.beginUse(t, answers)
			continue
		}
		go func() {
			m.awaitUses(t.User)
			_, err := m.ExtendTicket(m.Backend.Life, m.partOf(t))
			answers <- err
		}()
	}
	var split <-chan time.Time
	for tally, answered, busy := (&renewal{claim: &claim{redlock: r}}), 1, false; ; answered++ {
		select {
		case answer := <-answers:
			busy = busy || errors.Is(answer, driver.ErrBusy)
			if decided, err := tally.count(answer); decided && busy && errors.Is(err, driver.ErrUnavailable) {
				return grant, driver.ErrBusy
			} else if decided {
				return grant, err
			} else if busy && answered >= r.Majority {
				split = time.After(max(store.MinWait, time.Since(grant.Term.Start)))
			}
		case <-split:
			return grant, driver.ErrBusy
		case <-ctx.Done():
			return grant, transport.ErrNoAnswer
		}
	}
}

// ReleaseTicket implements [driver.Ticketer]. A lease's majority refuses, so none can be clear while one lasts.
func (r *Redlock) ReleaseTicket(ctx context.Context, t driver.Ticket) error {
	var ended bool
	decided := make(chan struct{})
	defer close(decided)
	err := r.onHolder(ctx, driver.ErrTicketEnded, func(m *Member) error {
		m.awaitUses(t.User)
		err := m.ReleaseTicket(m.Backend.Life, m.partOf(t))
		if remains(err) {
			go func() {
				<-decided
				if ended {
					m.clear(m.partOf(t))
				}
			}()
		}
		return err
	})
	ended = !remains(err)
	return err
}

// beginUse starts or renews a use, which awaitUses then waits for.
func (m *Member) beginUse(t driver.Ticket, answers chan<- error) {
	done := make(chan struct{})
	earlier, overlaps := m.uses.Swap(t.User, done)
	go func() {
		_, err := m.ExtendTicket(m.Backend.Life, m.partOf(t))
		answers <- err
		if overlaps {
			<-earlier.(chan struct{})
		}
		m.uses.CompareAndDelete(t.User, done)
		close(done)
	}()
}

// awaitUses comes before the end of a use. On a server that lags behind the
// majority, that could otherwise overtake its start, and the use would last until it expired.
func (m *Member) awaitUses(user string) {
	if latest, found := m.uses.Load(user); found {
		<-latest.(chan struct{})
	}
}

func remains(release error) bool { return release != nil && !errors.Is(release, driver.ErrLost) }

// clear asks a server again that lags, or missed the release of a ticket.
func (m *Member) clear(part driver.Ticket) {
	ctx, cancel := context.WithTimeout(m.Backend.Life, retryReleaseFor)
	defer cancel()
	for attempt := 1; remains(m.ReleaseTicket(ctx, part)); attempt++ {
		select {
		case <-time.After(4 * store.RetryPause(attempt)):
		case <-ctx.Done():
			return
		}
	}
}

func (m *Member) partOf(t driver.Ticket) driver.Ticket {
	t.ID = protocol.IDOnMember(t.ID, m.index)
	return t
}
