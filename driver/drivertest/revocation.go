package drivertest

import (
	"context"
	"strings"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
)

func revokedHolderHearsAtOnceAndKeepsTheKey(s *suite) {
	operator, client := s.client(longTTL), s.client(longTTL)
	for key, locker := range map[string]*dlock.Locker{"m": client.Mutex("m"), "r": client.RWMutex("r").Reader(), "s": s.permits(client, "s", 1)} {
		rival := operator.Mutex(key)
		if key == "s" {
			rival = s.permits(operator, key, 1)
		}
		lease := locktest.Take(s, locker)
		work, successor := lease.Context(s.Context()), s.enqueue(key, rival)

		id := locktest.Revoke(s, operator, key)
		testenv.Receive(s, work.Done())
		testenv.Is(s, context.Cause(work), dlock.ErrRevoked, dlock.ErrLost)
		testenv.OK(s, operator.Revoke(s.Context(), key, id))

		holders := locktest.Inspect(s, operator, key).Holders
		testenv.Equal(s, "the revoked holder is shown", len(holders) == 1 && holders[0].ID == id && holders[0].Revoked, true)
		successor.WantWaiting(s)
		testenv.Is(s, lease.Unlock(), dlock.ErrRevoked)
		testenv.OK(s, successor.Lease(s).Unlock())
	}
	s.awaitEmpty()
}

// The holder here takes no notice, and goes on asking to renew.
func revokedClaimRunsOutWhateverItDoes(s *suite) {
	operator, b := s.client(longTTL), s.backend()
	for key, mode := range map[string]driver.Mode{"m": driver.Exclusive, "r": driver.Shared} {
		holder, grant := s.hold(b, driver.Request{Key: key, Mode: mode, TTL: 2 * s.ShortTTL})
		locktest.Revoke(s, operator, key)
		testenv.Is(s, holder.renew(), driver.ErrRevoked)
		testenv.Await(s, "the successor enters", func() bool {
			testenv.Is(s, holder.renew(), driver.ErrLost)
			time.Sleep(s.ShortTTL / 50)
			_, err := operator.Mutex(key).TryLock(s.Context())
			return err == nil
		})
		if early := grant.Term.Length - time.Since(grant.Term.Start); early > time.Millisecond {
			s.Errorf("the successor entered %v before the revoked term was over", early)
		}
		_ = holder.release() // it is lost
	}
}

func revokeNamesOneClaim(s *suite) {
	operator, client := s.client(longTTL), s.client(longTTL)
	earlier := locktest.Take(s, client.Mutex("k"))
	stale := []string{locktest.Inspect(s, operator, "k").Holders[0].ID, "nonsense", strings.Repeat("0", 32), strings.Repeat("\xff", 32)}
	testenv.OK(s, earlier.Unlock())
	s.awaitEmpty()
	testenv.Is(s, operator.Revoke(s.Context(), "k", stale[0]), dlock.ErrNotHeld)

	wantRefusals := func() {
		for _, id := range stale {
			testenv.Is(s, operator.Revoke(s.Context(), "k", id), dlock.ErrNotHeld)
		}
		for _, holder := range locktest.Inspect(s, operator, "k").Holders {
			testenv.Equal(s, "revoked", holder.Revoked, false)
		}
	}
	next := locktest.Take(s, client.Mutex("k"))
	wantRefusals()
	testenv.OK(s, next.Unlock())

	first, second := locktest.Take(s, client.RWMutex("k").Reader()), locktest.Take(s, client.RWMutex("k").Reader())
	writer := s.enqueue("k", operator.Mutex("k"))
	for _, waiter := range locktest.Inspect(s, operator, "k").Waiters {
		stale = append(stale, waiter.ID)
	}
	wantRefusals()

	locktest.Revoke(s, operator, "k")
	testenv.Receive(s, first.Done())
	testenv.Is(s, first.Unlock(), dlock.ErrRevoked)
	testenv.OK(s, second.Unlock())
	testenv.OK(s, writer.Lease(s).Unlock())
}
