package drivertest

import (
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
)

func expiredClaimLeavesItsSuccessorBe(s *suite) {
	dead, live := s.backend(), s.client(longTTL)
	cases := []struct {
		req       driver.Request
		successor *dlock.Locker
		claim     claim
		grant     driver.Grant
	}{
		{req: driver.Request{Key: "x", Mode: driver.Exclusive}, successor: live.Mutex("x")},
		{req: driver.Request{Key: "s", Mode: driver.Shared}, successor: live.Mutex("s")},
		{req: driver.Request{Key: "c", Mode: driver.Counted, Limit: 1}, successor: live.Semaphore("c", 1)},
	}
	if s.NoSemaphores {
		cases = cases[:2]
	}
	for i := range cases {
		cases[i].req.TTL = s.ShortTTL
		cases[i].claim, cases[i].grant = s.hold(dead, cases[i].req)
	}
	for _, c := range cases {
		next := locktest.Wait(s.Context(), c.successor).Lease(s)
		s.wantOver(c.grant.Term)
		if next.Token() <= c.grant.Token {
			s.Errorf("token %d follows %d", next.Token(), c.grant.Token)
		}
		testenv.Is(s, c.claim.renew(), driver.ErrLost)
		testenv.Is(s, c.claim.release(), driver.ErrLost)
		locktest.WantBusy(s, c.successor)
		testenv.OK(s, next.Unlock())
	}
}

// wantOver fails unless term has ended, give or take the rounding of a clock.
func (s *suite) wantOver(term driver.Term) {
	s.Helper()
	if left := time.Until(term.Start.Add(term.Length)); left > 5*time.Millisecond {
		s.Fatalf("the key was granted again %v before its holder's term ended", left)
	}
}

func eachHolderExpiresAlone(s *suite) {
	live := s.client(s.ShortTTL)
	reader := locktest.Take(s, live.RWMutex("k").Reader())
	brief, _ := s.hold(s.backend(), driver.Request{Key: "k", Mode: driver.Shared, TTL: s.ShortTTL})
	lasting, _ := s.hold(s.backend(), driver.Request{Key: "k", Mode: driver.Shared, TTL: longTTL})

	time.Sleep(s.ShortTTL + s.ShortTTL/10)
	testenv.Is(s, brief.renew(), driver.ErrLost) // the others' renewals did not carry it
	testenv.OK(s, reader.Unlock())

	time.Sleep(s.ShortTTL + s.ShortTTL/10)
	locktest.WantBusy(s, live.Mutex("k")) // nor did their shorter TTLs cut this one short
	testenv.OK(s, lasting.release())
	locktest.WantFree(s, live.Mutex("k"))
}

func deadHoldersReturnTheirPermits(s *suite) {
	dead := s.backend()
	var terms []driver.Term
	for range 3 {
		_, grant := s.hold(dead, driver.Request{Key: "k", Mode: driver.Counted, Limit: 3, TTL: s.ShortTTL})
		terms = append(terms, grant.Term)
	}
	permits := s.client(longTTL).Semaphore("k", 3)
	for _, term := range terms {
		locktest.Wait(s.Context(), permits).Lease(s)
		s.wantOver(term)
	}
	locktest.WantBusy(s, permits)
}
