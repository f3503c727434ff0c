package dlock_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/memtest"
)

func TestLeaseIsRenewedThreeTimesATerm(t *testing.T) {
	run(t, func(r *rig) {
		lease := locktest.Take(r, r.client.Mutex("k", dlock.WithTTL(3*time.Second)))
		pass(30 * time.Second)
		testenv.Equal(r, "renewals", r.store.Calls(memtest.Renew), 30)
		testenv.Equal(r, "validity", time.Until(lease.ValidUntil()), 2845*time.Millisecond)

		testenv.OK(r, lease.Unlock())
		pass(ttl)
		testenv.Equal(r, "renewals", r.store.Calls(memtest.Renew), 30)
		testenv.Equal(r, "validity", time.Until(lease.ValidUntil()), -ttl)
	})
}

func TestWorkEndsBeforeTheStoreCanGrantAgain(t *testing.T) {
	run(t, func(r *rig) {
		r.store.Divert(memtest.Renew, r.hang)
		lease, work := r.hold(r.Context(), r.client.Mutex("k"))
		validUntil := lease.ValidUntil()

		testenv.Receive(r, work.Done())
		testenv.Equal(r, "the time of the loss", time.Now(), validUntil)
		testenv.Is(r, context.Cause(work), dlock.ErrLost)
		pass(ttl / 25) // the margin for drift
		locktest.WantBusy(r, r.rival.Mutex("k"))
		testenv.Equal(r, "warnings", r.log.Count(`msg="dlock: lease lost" key=k`), 1)
	})
}

func TestValidityCountsFromTheRequest(t *testing.T) {
	run(t, func(r *rig) {
		slowReply := func(_ string, call func() error) error {
			defer time.Sleep(2 * time.Second)
			return call()
		}
		r.store.Divert(memtest.Acquire, slowReply)
		r.store.Divert(memtest.Renew, slowReply)
		lease := locktest.Take(r, r.client.Mutex("k"))
		for range 100 {
			if left := time.Until(lease.ValidUntil()); left > ttl-2*time.Second || left <= 0 {
				r.Fatalf("the lease has %v left", left)
			}
			pass(ttl / 20)
		}
		testenv.OK(r, lease.Unlock())
		pass(ttl)
	})
}

func TestPausedHolderFindsItsLeaseLostWithoutATimer(t *testing.T) {
	run(t, func(r *rig) {
		idle := locktest.Take(r, r.client.Mutex("idle"))
		dlock.StopTimers(idle)

		// This one's renewal succeeds, but is not heard of until its validity is over.
		r.store.Divert(memtest.Renew, func(_ string, call func() error) error {
			defer time.Sleep(ttl * 2 / 3)
			return call()
		})
		renewing := locktest.Take(r, r.client.Mutex("renewing"))
		pass(ttl / 3)
		dlock.StopTimers(renewing)
		pass(ttl * 7 / 10)

		testenv.Is(r, idle.Err(), dlock.ErrLost)
		testenv.Is(r, renewing.Err(), dlock.ErrLost)
	})
}

func TestLockThatExpiresDuringItsReleaseIsNoLoss(t *testing.T) {
	run(t, func(r *rig) {
		r.store.Divert(memtest.Release, func(_ string, call func() error) error {
			time.Sleep(700 * time.Millisecond)
			return call()
		})
		testenv.OK(r, r.client.Mutex("k", dlock.WithTTL(500*time.Millisecond)).Do(r.Context(), noWork))
	})
}

func TestLeaseSurvivesAnOutageShorterThanItsValidity(t *testing.T) {
	run(t, func(r *rig) {
		lease := locktest.Take(r, r.client.Mutex("k"))
		r.store.Divert(memtest.Renew, memtest.Fail(dlock.ErrUnavailable))
		pass(ttl * 8 / 10)
		r.store.Divert(memtest.Renew, nil)
		pass(3 * ttl)
		testenv.OK(r, lease.Unlock())
	})
}

func TestLossIsFinalAndNamesItsCause(t *testing.T) {
	run(t, func(r *rig) {
		lease := locktest.Take(r, r.client.Mutex("k"))
		r.store.Divert(memtest.Renew, memtest.Fail(fmt.Errorf("%w: no route", dlock.ErrUnavailable)))
		testenv.Receive(r, lease.Done())
		r.store.Divert(memtest.Renew, nil)
		renewals := r.store.Calls(memtest.Renew)
		pass(ttl)

		testenv.Equal(r, "renewals", r.store.Calls(memtest.Renew), renewals)
		testenv.Is(r, lease.Err(), dlock.ErrLost)
		testenv.IsNot(r, lease.Err(), dlock.ErrUnavailable)
		testenv.Contains(r, lease.Err().Error(), "no route")
		testenv.Is(r, context.Cause(lease.Context(r.Context())), dlock.ErrLost)
	})
}

func TestLosingOneKeyLosesTheLeaseAndReleasesNothing(t *testing.T) {
	run(t, func(r *rig) {
		lease, work := r.hold(r.Context(), r.client.Multi([]string{"a", "b"}))
		r.store.Divert(memtest.Renew, func(key string, call func() error) error {
			if key == "b" {
				return dlock.ErrLost
			}
			return call()
		})
		pass(ttl / 3)
		testenv.Is(r, context.Cause(work), dlock.ErrLost)
		locktest.WantBusy(r, r.rival.Mutex("a"))

		pass(ttl)
		locktest.WantFree(r, r.rival.Mutex("a"))
		testenv.Is(r, lease.Unlock(), dlock.ErrLost)
	})
}

func TestDetachedWorkOutlivesItsCallerButNoLease(t *testing.T) {
	run(t, func(r *rig) {
		request, hangUp := context.WithCancel(r.Context())
		_, outer := r.hold(request, r.client.Mutex("outer", dlock.WithMaxHold(time.Minute)))
		_, inner := r.hold(outer, r.rival.Mutex("inner"))
		detached, cancel := dlock.Detach(inner)
		defer cancel()

		hangUp()
		testenv.OK(r, r.client.Mutex("outer").TryDo(detached, noWork))
		pass(time.Minute)
		testenv.Is(r, context.Cause(detached), dlock.ErrLost)
	})
}

func TestDoJoinsTheLossWithTheWorksError(t *testing.T) {
	run(t, func(r *rig) {
		r.store.Divert(memtest.Renew, r.hang)
		for _, failure := range []error{nil, errors.New("the work failed")} {
			err := r.client.Mutex("k").Do(r.Context(), func(ctx context.Context) error {
				<-ctx.Done()
				return failure
			})
			testenv.Is(r, err, dlock.ErrLost)
			if failure != nil {
				testenv.Is(r, err, failure)
			}
		}
	})
}

func TestMaxHoldLetsAHungHoldersSuccessorIn(t *testing.T) {
	run(t, func(r *rig) {
		start := time.Now()
		_, work := r.hold(r.Context(), r.client.Mutex("k", dlock.WithMaxHold(2*ttl)))
		_, nested := r.hold(context.WithoutCancel(work), r.client.Mutex("k"))

		testenv.Receive(r, nested.Done())
		testenv.Receive(r, work.Done())
		testenv.Equal(r, "the hold", time.Since(start), 2*ttl)
		testenv.Contains(r, context.Cause(work).Error(), "WithMaxHold")
		locktest.WantBusy(r, r.rival.Mutex("k"))
		pass(ttl)
		locktest.WantFree(r, r.rival.Mutex("k"))
	})
}

func TestUnlockEndsTheWorkBeforeItReleases(t *testing.T) {
	run(t, func(r *rig) {
		lease, work := r.hold(r.Context(), r.client.Mutex("k"))
		derived, cancel := context.WithTimeout(work, time.Hour)
		defer cancel()
		r.store.Divert(memtest.Release, func(_ string, call func() error) error {
			if !errors.Is(context.Cause(derived), dlock.ErrReleased) {
				r.Errorf("at the release, the work's cause is %v", context.Cause(derived))
			}
			return call()
		})
		testenv.OK(r, lease.Unlock())
		testenv.OK(r, lease.Unlock())
		testenv.Equal(r, "releases", r.store.Calls(memtest.Release), 1)
		testenv.Is(r, lease.Err(), dlock.ErrReleased)
	})
}

func TestUnconfirmedReleaseIsBoundedAndRetried(t *testing.T) {
	run(t, func(r *rig) {
		lease := locktest.Take(r, r.client.Mutex("a"))
		r.store.Divert(memtest.Release, memtest.Fail(dlock.ErrUnavailable))
		start := time.Now()
		err := lease.Unlock()
		testenv.Is(r, err, dlock.ErrUnavailable)
		testenv.Equal(r, "the wait", time.Since(start), time.Second)
		testenv.OK(r, r.client.Mutex("b").Do(r.Context(), noWork)) // the work was protected

		r.store.Divert(memtest.Release, nil)
		pass(time.Second)
		locktest.WantFree(r, r.rival.Multi([]string{"a", "b"}))
		testenv.Equal(r, "a second Unlock", lease.Unlock(), err)
	})
}

func TestReleaseStopsTryingOnceTheLockHasExpired(t *testing.T) {
	run(t, func(r *rig) {
		r.store.Divert(memtest.Release, memtest.Fail(dlock.ErrUnavailable))
		testenv.OK(r, r.client.Mutex("k").Do(r.Context(), noWork))
		pass(ttl + time.Second)
		releases := r.store.Calls(memtest.Release)
		pass(ttl)
		testenv.Equal(r, "releases", r.store.Calls(memtest.Release), releases)
	})
}
