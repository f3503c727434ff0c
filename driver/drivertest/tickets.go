package drivertest

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
)

var ticketTests = map[string]func(*suite){
	"TicketOutlivesItsClient":      ticketOutlivesItsClient,
	"TicketLastsOnlyWhileExtended": ticketLastsOnlyWhileExtended,
	"TicketQueuesAmongLeases":      ticketQueuesAmongLeases,
	"TicketHasOneUserAtATime":      ticketHasOneUserAtATime,
	"TicketNeedsItsSecret":         ticketNeedsItsSecret,
	"TicketIsRevokedAndEvicted":    ticketIsRevokedAndEvicted,
}

// withTickets runs test, or checks that the backend refuses tickets.
func (s *suite) withTickets(test func(*suite)) {
	if _, hasTickets := s.backend().(driver.Ticketer); hasTickets {
		test(s)
		return
	}
	_, err := s.client(longTTL).Mutex("k").Ticket(s.Context())
	testenv.Is(s, err, errors.ErrUnsupported)
}

// eachMode calls test with a lock of each mode, and a lock that it excludes.
func (s *suite) eachMode(test func(key string, lock, rival func(*dlock.Client) *dlock.Locker)) {
	mutex := func(key string) func(*dlock.Client) *dlock.Locker {
		return func(c *dlock.Client) *dlock.Locker { return c.Mutex(key) }
	}
	permit := func(c *dlock.Client) *dlock.Locker { return s.permits(c, "s", 1) }
	test("m", mutex("m"), mutex("m"))
	test("r", func(c *dlock.Client) *dlock.Locker { return c.RWMutex("r").Reader() }, mutex("r"))
	test("s", permit, permit)
}

func ticketOutlivesItsClient(s *suite) {
	other, third := s.client(longTTL), s.client(longTTL)
	s.eachMode(func(_ string, lock, rival func(*dlock.Client) *dlock.Locker) {
		issuer := s.client(longTTL)
		ticket := locktest.TakeTicket(s, lock(issuer))
		testenv.OK(s, issuer.Close())
		locktest.WantBusy(s, rival(third))
		testenv.OK(s, other.Extend(s.Context(), ticket))

		lease := locktest.Resume(s, other, ticket)
		testenv.Equal(s, "the lease's token", lease.Token(), ticket.Token())
		testenv.OK(s, lease.Unlock())
		locktest.WantBusy(s, rival(third))

		testenv.OK(s, third.Release(s.Context(), ticket))
		next := locktest.Take(s, rival(third))
		testenv.Equal(s, "the next token is higher", next.Token() > ticket.Token(), true)
		s.wantEnded(other, ticket)
		testenv.OK(s, next.Unlock())
	})
	s.awaitEmpty()
}

func (s *suite) wantEnded(client *dlock.Client, ticket dlock.Ticket) {
	s.Helper()
	_, err := client.Resume(s.Context(), ticket)
	testenv.Is(s, err, dlock.ErrLost)
	testenv.Is(s, client.Extend(s.Context(), ticket), dlock.ErrLost)
	testenv.Is(s, client.Release(s.Context(), ticket), dlock.ErrLost)
}

func ticketLastsOnlyWhileExtended(s *suite) {
	ttl := 2 * s.ShortTTL
	issuer, other := s.client(ttl), s.client(longTTL)
	tickets := map[dlock.Ticket]*dlock.Locker{}
	s.eachMode(func(_ string, lock, rival func(*dlock.Client) *dlock.Locker) {
		tickets[locktest.TakeTicket(s, lock(issuer))] = rival(other)
	})
	time.Sleep(ttl / 4)
	extended := driver.Term{Start: time.Now(), Length: ttl}
	for ticket := range tickets {
		testenv.OK(s, other.Extend(s.Context(), ticket))
	}
	for ticket, rival := range tickets {
		testenv.OK(s, locktest.Wait(s.Context(), rival).Lease(s).Unlock())
		s.wantOver(extended)
		s.wantEnded(other, ticket) // though the lock is free
	}
}

func ticketQueuesAmongLeases(s *suite) {
	client, other := s.client(longTTL), s.client(longTTL)
	first, issued := locktest.Take(s, other.Mutex("k")), make(chan dlock.Ticket, 1)
	go func() {
		ticket, _ := client.Mutex("k").Ticket(s.Context()) // an empty one fails below
		issued <- ticket
	}()
	s.awaitWaiters("k", 1)
	var last *locktest.Waiter
	if !s.NoQueue {
		last = s.enqueue("k", other.Mutex("k"))
	}
	testenv.OK(s, first.Unlock())
	ticket := testenv.Receive(s, issued)
	locktest.WantBusy(s, other.Mutex("k"))
	testenv.OK(s, other.Release(s.Context(), ticket))
	if last != nil {
		testenv.OK(s, last.Lease(s).Unlock())
	}
	s.awaitEmpty()
}

func ticketNeedsItsSecret(s *suite) {
	b, digest := s.backend(), strings.Repeat("A", 32)
	ticketer := b.(driver.Ticketer)
	for key, mode := range map[string]driver.Mode{"m": driver.Exclusive, "r": driver.Shared} {
		wantRefused := func(t driver.Ticket) {
			s.Helper()
			_, err := ticketer.ExtendTicket(s.Context(), t)
			testenv.Is(s, err, driver.ErrLost)
			testenv.Is(s, ticketer.ReleaseTicket(s.Context(), t), driver.ErrLost)
		}
		ordinary, grant := s.hold(b, driver.Request{Key: key, Mode: mode, TTL: longTTL, Labels: map[string]string{"ticket": digest}})
		wantRefused(driver.Ticket{Key: key, ID: grant.ID, Digest: digest, Token: grant.Token, TTL: longTTL, User: "A"})
		testenv.OK(s, ordinary.release())

		_, grant = s.hold(b, driver.Request{Key: key, Mode: mode, TTL: longTTL, Ticket: digest})
		ticket := driver.Ticket{Key: key, ID: grant.ID, Digest: digest, Token: grant.Token, TTL: longTTL, User: "A"}
		wrongDigest, wrongID, wrongToken := ticket, ticket, ticket
		wrongDigest.Digest, wrongID.ID = strings.Repeat("B", 32), "a b|\xff"
		wantRefused(wrongDigest)
		wantRefused(wrongID)
		for _, wrongToken.Token = range []int64{1, grant.Token + 1} { // a high one would shut later holders out of a fence
			_, err := ticketer.ExtendTicket(s.Context(), wrongToken)
			testenv.Is(s, err, driver.ErrLost)
		}
		testenv.OK(s, ticketer.ReleaseTicket(s.Context(), ticket))
		digest = strings.Repeat("C", 32)
	}
}

func ticketHasOneUserAtATime(s *suite) {
	b := s.backend()
	ticketer := b.(driver.Ticketer)
	for key, mode := range map[string]driver.Mode{"M": driver.Exclusive, "R": driver.Shared} {
		digest := strings.Repeat(key, 32)
		_, grant := s.hold(b, driver.Request{Key: key, Mode: mode, TTL: longTTL, Ticket: digest})
		as := func(user string, useFor time.Duration) driver.Ticket {
			return driver.Ticket{Key: key, ID: grant.ID, Digest: digest, Token: grant.Token, TTL: longTTL, User: user, UseFor: useFor}
		}
		use := func(user string, useFor time.Duration) error {
			_, err := ticketer.ExtendTicket(s.Context(), as(user, useFor))
			return err
		}
		testenv.OK(s, use("A", time.Minute))
		for range 50 { // enough for a store that compacts its records to do so
			testenv.OK(s, use("B", 0))
		}
		testenv.Is(s, use("B", time.Minute), driver.ErrBusy)
		testenv.Is(s, ticketer.ReleaseTicket(s.Context(), as("B", 0)), driver.ErrBusy)

		dead := driver.Term{Start: time.Now(), Length: s.ShortTTL / 4}
		testenv.OK(s, use("A", dead.Length))
		testenv.Await(s, "a dead user's time is over", func() bool { return use("B", time.Minute) == nil })
		s.wantOver(dead)
		testenv.Is(s, ticketer.ReleaseTicket(s.Context(), as("A", 0)), driver.ErrBusy)
		testenv.OK(s, ticketer.ReleaseTicket(s.Context(), as("B", 0)))
	}
}

func ticketIsRevokedAndEvicted(s *suite) {
	if s.NoOperations {
		return
	}
	issuer, other, operator := s.client(longTTL), s.client(longTTL), s.client(longTTL)
	s.eachMode(func(key string, lock, rival func(*dlock.Client) *dlock.Locker) {
		ticket := locktest.TakeTicket(s, lock(issuer))
		lease := locktest.Resume(s, other, ticket)
		page, err := operator.List(s.Context(), dlock.Query{})
		testenv.OK(s, err)
		testenv.Equal(s, "only the ticket is listed", len(page.Locks) == 1 && page.Locks[0].Holders[0].Ticket != "", true)

		work := lease.Context(s.Context())
		locktest.Revoke(s, operator, key)
		testenv.Receive(s, work.Done())
		testenv.Is(s, context.Cause(work), dlock.ErrRevoked)
		testenv.Is(s, issuer.Extend(s.Context(), ticket), dlock.ErrRevoked)
		locktest.WantBusy(s, rival(operator))
		testenv.Is(s, lease.Unlock(), dlock.ErrRevoked)
		testenv.OK(s, locktest.Wait(s.Context(), rival(operator)).Lease(s).Unlock())
		s.awaitEmpty()

		ticket = locktest.TakeTicket(s, lock(issuer))
		testenv.OK(s, operator.Evict(s.Context(), key, locktest.Inspect(s, operator, key).Holders[0].ID))
		locktest.WantFree(s, rival(operator))
		s.wantEnded(issuer, ticket)
		s.awaitEmpty()
	})
}
