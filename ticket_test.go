package dlock_test

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/fakeclock"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/memtest"
)

// inBackground returns the result of a call that must be waiting.
func (r *rig) inBackground(call func() error) <-chan error {
	r.Helper()
	result := make(chan error, 1)
	go func() { result <- call() }()
	pass(3 * ttl)
	testenv.Equal(r, "calls that have returned", len(result), 0)
	return result
}

func TestTicketIsNotRenewedBetweenUses(t *testing.T) {
	run(t, func(r *rig) {
		ticket := locktest.TakeTicket(r, r.client.Mutex("k", dlock.WithTTL(time.Minute), dlock.WithIdentity("Li")))
		testenv.Equal(r, "the holder", locktest.Inspect(r, r.rival, "k").Holders[0].Identity, "Li")
		testenv.Equal(r, "what it says", fmt.Sprint(ticket.Keys(), ticket.TTL()), "[k] 1m0s")

		lease := locktest.Resume(r, r.rival, ticket)
		pass(time.Hour + time.Second)
		testenv.OK(r, lease.Unlock())
		pass(time.Minute - 1)
		locktest.WantBusy(r, r.rival.Mutex("k"))
		pass(1)
		locktest.WantFree(r, r.rival.Mutex("k"))
		testenv.Equal(r, "renewals by its issuer", r.store.Calls(memtest.Renew), 0)
	})
}

func TestResumedLeaseIsReenteredOnlyWithItsOwnTicket(t *testing.T) {
	run(t, func(r *rig) {
		stale := locktest.TakeTicket(r, r.client.Mutex("k"))
		pass(ttl)
		ticket := locktest.TakeTicket(r, r.client.Mutex("k"))
		ctx := locktest.Resume(r, r.client, ticket).Context(r.Context())

		nested, _ := r.hold(ctx, r.client.Mutex("k"))
		testenv.Equal(r, "the nested token", nested.Token(), ticket.Token())
		testenv.OK(r, nested.Unlock())
		again, err := r.client.Resume(ctx, ticket)
		testenv.OK(r, errors.Join(err, again.Unlock()))

		_, err = r.client.Resume(ctx, stale)
		testenv.Is(r, err, dlock.ErrLost)
		_, err = r.client.Mutex("k").Ticket(ctx)
		testenv.Is(r, err, dlock.ErrDeadlock)
	})
}

func TestNothingOverlapsAResumedLease(t *testing.T) {
	for name, call := range map[string]func(*rig, dlock.Ticket) error{
		"Release": func(r *rig, ticket dlock.Ticket) error { return r.rival.Release(r.Context(), ticket) },
		"Evict": func(r *rig, _ dlock.Ticket) error {
			return r.rival.Evict(r.Context(), "k", locktest.Inspect(r, r.rival, "k").Holders[0].ID)
		},
		"Resume": func(r *rig, ticket dlock.Ticket) error {
			_, err := r.rival.Resume(r.Context(), ticket)
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(r *rig) {
				ticket := locktest.TakeTicket(r, r.client.Mutex("k"))
				lease := locktest.Resume(r, r.client, ticket)
				result := r.inBackground(func() error { return call(r, ticket) })
				testenv.OK(r, lease.Unlock())
				testenv.OK(r, <-result)
			})
		})
	}
}

func TestLateRemovalsLeaveAResumedLeaseBe(t *testing.T) {
	run(t, func(r *rig) {
		ticket := locktest.TakeTicket(r, r.client.Mutex("k", dlock.WithTTL(time.Hour)))
		var late func() error
		r.store.Divert(memtest.Release, func(_ string, call func() error) error {
			late = call
			return dlock.ErrUnavailable
		})
		testenv.Is(r, r.client.Release(r.Context(), ticket), dlock.ErrUnavailable)
		r.store.Divert(memtest.Release, nil)

		stale := locktest.Resume(r, r.client, ticket)
		r.store.Divert(memtest.Renew, memtest.Fail(dlock.ErrUnavailable))
		current := locktest.Resume(r, r.rival, ticket) // once the other has run out
		testenv.Is(r, late(), dlock.ErrBusy)
		released := r.inBackground(func() error { return r.client.Release(r.Context(), ticket) })
		testenv.Is(r, stale.Unlock(), dlock.ErrLost)
		locktest.WantBusy(r, r.rival.Mutex("k"))

		testenv.OK(r, errors.Join(current.Unlock(), <-released))
		locktest.WantFree(r, r.rival.Mutex("k"))
	})
}

func TestTicketOutlivesAProcessThatDiesUsingIt(t *testing.T) {
	run(t, func(r *rig) {
		ticket := locktest.TakeTicket(r, r.client.Mutex("k"))
		locktest.Resume(r, r.client, ticket)
		testenv.OK(r, r.client.Close())
		pass(ttl * 3 / 4)
		_, err := r.rival.Resume(r.Context(), ticket, dlock.WithWaitTimeout(time.Millisecond))
		testenv.OK(r, err)
	})
}

func TestReleaseInsideTheLeaseTakesEffectAtItsUnlock(t *testing.T) {
	run(t, func(r *rig) {
		ticket := locktest.TakeTicket(r, r.client.Multi([]string{"b", "a"}))
		lease := locktest.Resume(r, r.client, ticket)
		testenv.Equal(r, "the keys", fmt.Sprint(lease.Keys(), ticket.Token()), "[a b] 0")
		testenv.OK(r, r.client.Release(r.Context(), ticket))
		pass(3 * ttl)
		locktest.WantBusy(r, r.rival.Mutex("b"))
		testenv.OK(r, lease.Unlock())
		locktest.WantFree(r, r.rival.Multi([]string{"a", "b"}))
	})
}

func TestResumedLeaseEndsBeforeAnotherCanStart(t *testing.T) {
	for _, ticketTTL := range []time.Duration{time.Second, time.Hour} {
		run(t, func(r *rig) {
			ticket := locktest.TakeTicket(r, r.client.Mutex("k", dlock.WithTTL(ticketTTL)))
			lease := locktest.Resume(r, r.client, ticket)
			r.store.Divert(memtest.Renew, memtest.Fail(dlock.ErrUnavailable))
			locktest.Resume(r, r.rival, ticket)
			testenv.Is(r, lease.Err(), dlock.ErrLost)
		})
	}
}

func TestUnlockReportsATicketThatVanished(t *testing.T) {
	run(t, func(r *rig) {
		lease := locktest.Resume(r, r.client, locktest.TakeTicket(r, r.rival.Mutex("k")))
		r.store.Memory.Lose("k")
		testenv.Is(r, lease.Unlock(), dlock.ErrLost)
	})
}

func TestTicketThatComesLateHasAWholeTTLOrIsGivenBack(t *testing.T) {
	run(t, func(r *rig) {
		r.store.Divert(memtest.Acquire, func(_ string, call func() error) error {
			defer time.Sleep(ttl / 4)
			return call()
		})
		locktest.TakeTicket(r, r.client.Mutex("k"))
		testenv.Equal(r, "the time left", locktest.Inspect(r, r.rival, "k").Holders[0].TimeLeft, ttl)

		r.store.Divert(memtest.Renew, memtest.Fail(dlock.ErrUnavailable))
		_, err := r.client.Mutex("other").Ticket(r.Context())
		testenv.Is(r, err, dlock.ErrUnavailable)
		locktest.WantFree(r, r.rival.Mutex("other"))
	})
}

func TestAlteredTicketNamesNothing(t *testing.T) {
	run(t, func(r *rig) {
		const prefix = "dlock-ticket1_"
		ticket := locktest.TakeTicket(r, r.client.RWMutex("k").Reader())
		text, err := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(string(ticket), prefix))
		testenv.OK(r, err)
		shown := locktest.Inspect(r, r.rival, "k").Holders[0]
		for _, change := range [][2]string{{`"m":1,`, ``}, {`"ns":1`, `"ns":9`}, {`"t":`, `"t":1`}, {`","i"`, `","s":"` + shown.Ticket + `","i"`}} {
			testenv.Contains(r, string(text), change[0])
			altered := dlock.Ticket(prefix + base64.RawURLEncoding.EncodeToString([]byte(strings.Replace(string(text), change[0], change[1], 1))))
			_, err := r.client.Resume(r.Context(), altered)
			testenv.Is(r, err, dlock.ErrLost)
		}
		for _, malformed := range []dlock.Ticket{"", ticket[:len(ticket)-8], ticket[1:], dlock.Ticket(shown.ID), prefix + "e30"} {
			_, err := r.client.Resume(r.Context(), malformed)
			for _, err := range []error{err, r.client.Extend(r.Context(), malformed), r.client.Release(r.Context(), malformed)} {
				testenv.Is(r, err, dlock.ErrInvalid)
			}
		}
		testenv.OK(r, r.client.Extend(r.Context(), ticket+"\r\n"))

		r.log.Logger().Warn("seen", "ticket", ticket)
		testenv.Equal(r, "it is in the log", strings.Contains(r.log.String(), prefix), false)
	})
}

func TestTicketRefusesWhatItCannotDo(t *testing.T) {
	run(t, func(r *rig) {
		_, err := r.client.Mutex("k", dlock.WithMaxHold(time.Hour)).Ticket(r.Context())
		testenv.Is(r, err, dlock.ErrInvalid)

		r.hold(r.Context(), r.rival.Mutex("k"))
		testenv.Is(r, r.client.Evict(r.Context(), "k", locktest.Inspect(r, r.rival, "k").Holders[0].ID), dlock.ErrNotHeld)
		ctx, cancel := context.WithTimeout(r.Context(), time.Second)
		defer cancel()
		_, err = r.client.Mutex("k").Ticket(ctx)
		testenv.Is(r, err, dlock.ErrBusy, context.DeadlineExceeded)
		fakeclock.Wait()
		testenv.Equal(r, "waiters", len(locktest.Inspect(r, r.rival, "k").Waiters), 0)
	})
}

func TestReleaseReportsAnOutageAtOnce(t *testing.T) {
	run(t, func(r *rig) {
		ticket := locktest.TakeTicket(r, r.client.Mutex("k"))
		end := r.store.Memory.StartOutage()
		testenv.Is(r, r.client.Release(r.Context(), ticket), dlock.ErrUnavailable)
		end()
		testenv.OK(r, r.client.Release(r.Context(), ticket))
	})
}
