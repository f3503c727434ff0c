package dlock_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/memtest"
)

func TestRevokingOneKeyEndsTheLeaseAndThoseInsideIt(t *testing.T) {
	run(t, func(r *rig) {
		_, outer := r.hold(r.Context(), r.client.Multi([]string{"a", "b"}))
		inner, _ := r.hold(outer, r.client.Mutex("b"))
		other := locktest.Take(r, r.client.Mutex("c"))
		locktest.Revoke(r, r.rival, "a")
		pass(0)
		testenv.Is(r, context.Cause(outer), dlock.ErrRevoked)
		testenv.Is(r, inner.Err(), dlock.ErrRevoked)
		testenv.Contains(r, r.log.String(), "an operator revoked it")

		locktest.WantBusy(r, r.rival.Mutex("a"))
		pass(ttl) // its code never returns
		locktest.WantFree(r, r.rival.Multi([]string{"a", "b"}))
		testenv.OK(r, other.Err())
	})
}

func TestRevocationThatOvertakesItsGrantIsHeardAtOnce(t *testing.T) {
	run(t, func(r *rig) {
		r.store.Divert(memtest.Acquire, func(key string, call func() error) error {
			r.store.Divert(memtest.Acquire, nil)
			defer locktest.Revoke(r, r.rival, key)
			return call()
		})
		lease := locktest.Wait(r.Context(), r.client.Mutex("k")).Lease(r) // a try could not start again
		pass(0)
		if locktest.Inspect(r, r.rival, "k").Holders[0].Revoked { // or it has already started again
			testenv.Is(r, lease.Err(), dlock.ErrRevoked)
		}
	})
}

func TestRevocationDuringARenewalIsHeardAtOnce(t *testing.T) {
	run(t, func(r *rig) {
		lease := locktest.Take(r, r.client.Mutex("k"))
		r.store.Divert(memtest.Renew, func(key string, call func() error) error {
			r.store.Divert(memtest.Renew, nil)
			defer locktest.Revoke(r, r.rival, key)
			return call()
		})
		pass(ttl / 3)
		testenv.Is(r, lease.Err(), dlock.ErrRevoked)
	})
}

func TestLockHeldThroughoutAListingIsOnOnePage(t *testing.T) {
	run(t, func(r *rig) {
		var passing []*dlock.Lease
		for i := range 1200 {
			if lease := locktest.Take(r, r.rival.Mutex(fmt.Sprintf("%04d", i))); i%2 == 1 {
				passing = append(passing, lease)
			}
		}
		seen := make(map[string]int)
		for q, more := (dlock.Query{Limit: 70}), true; more; passing = passing[30:] {
			page, err := r.client.List(r.Context(), q)
			testenv.OK(r, err)
			for _, lock := range page.Locks {
				seen[lock.Key]++
			}
			for _, lease := range passing[:30] {
				testenv.OK(r, lease.Unlock())
			}
			q.After, more = page.Next, page.Next != ""
		}
		for i := 0; i < 1200; i += 2 {
			testenv.Equal(r, fmt.Sprint("pages with ", i), seen[fmt.Sprintf("%04d", i)], 1)
		}
	})
}

func TestOperatorsCallsNameWhatIsWrong(t *testing.T) {
	run(t, func(r *rig) {
		_, err := r.rival.List(r.Context(), dlock.Query{Limit: -1})
		testenv.Is(r, err, dlock.ErrInvalid)
		_, err = r.rival.Inspect(r.Context(), "")
		testenv.Is(r, err, dlock.ErrInvalid)
		testenv.Is(r, r.rival.Revoke(r.Context(), "k", ""), dlock.ErrInvalid)

		r.store.Divert(memtest.Inspect, func(string, func() error) error {
			time.Sleep(time.Second)
			return dlock.ErrUnavailable
		})
		ctx, cancel := context.WithTimeout(r.Context(), time.Millisecond)
		defer cancel()
		_, err = r.client.Inspect(ctx, "k")
		testenv.Is(r, err, dlock.ErrUnavailable, context.DeadlineExceeded)

		plain := locktest.NewClient(r, struct{ driver.Backend }{r.store}, dlock.Config{})
		_, err = plain.List(r.Context(), dlock.Query{})
		testenv.Is(r, err, errors.ErrUnsupported)
		testenv.Is(r, plain.Revoke(r.Context(), "k", "id"), errors.ErrUnsupported)

		testenv.OK(r, r.rival.Close())
		_, err = r.rival.Diagnose(r.Context())
		testenv.Is(r, err, dlock.ErrClosed)
	})
}
