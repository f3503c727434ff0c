package dlock_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/internal/parallel"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/memtest"
)

const (
	handoff = time.Second
	hideFor = 250 * time.Millisecond
)

func (r *rig) hot(opts ...dlock.Option) *dlock.RWMutex {
	return r.client.RWMutex("k", append([]dlock.Option{dlock.WithLocalHandoff(handoff)}, opts...)...)
}

// contend holds a hot key, for which the rival waits, and then the same client.
func (r *rig) contend(opts ...dlock.Option) (holder *dlock.Lease, rival, local *locktest.Waiter) {
	holder = locktest.Take(r, r.hot(opts...).Writer())
	pass(time.Millisecond) // which makes a thousand tokens
	return holder, r.enqueue(r.Context(), r.rival.Mutex("k")), r.enqueue(r.Context(), r.hot(opts...).Writer())
}

// handedOver returns a lease that has just been handed the hot key.
func (r *rig) handedOver(opts ...dlock.Option) (_ *dlock.Lease, rival *locktest.Waiter) {
	holder, rival, local := r.contend(opts...)
	testenv.OK(r, holder.Unlock())
	lease := local.Lease(r)
	locktest.WantAfter(r, lease, holder)
	pass(0)
	return lease, rival
}

func (r *rig) wantWaiters(n int) {
	r.Helper()
	testenv.Equal(r, "waiters", len(locktest.Inspect(r, r.rival, "k").Waiters), n)
}

func TestHandoffNeedsNoStoreAndKeepsNoIdleLock(t *testing.T) {
	run(t, func(r *rig) {
		holder, rival := r.handedOver()
		calls := func() string {
			return fmt.Sprint(r.store.Calls(memtest.Acquire), r.store.Calls(memtest.Reserve), r.store.Calls(memtest.Release))
		}
		before := calls()
		var waiters []*locktest.Waiter
		for range 100 {
			waiters = append(waiters, r.enqueue(r.Context(), r.hot().Writer()))
		}
		for _, w := range waiters {
			testenv.OK(r, holder.Unlock())
			locktest.WantAfter(r, w.Lease(r), holder)
			holder = w.Lease(r)
		}
		testenv.Equal(r, "calls to the store", calls(), before)
		rival.WantWaiting(r)

		testenv.OK(r, holder.Unlock())
		testenv.Equal(r, "the holder", locktest.Inspect(r, r.rival, "k").Holders[0].Token, rival.Lease(r).Token())
		locktest.WantAfter(r, rival.Lease(r), holder)
		testenv.Equal(r, "lines", r.client.Lines(), 0)
	})
}

func TestWhatEndsTheHandoffs(t *testing.T) {
	type row struct {
		opts []dlock.Option
		end  func(*rig)
		want error // from Unlock
	}
	for name, row := range map[string]row{
		"their time":   {end: func(*rig) { pass(handoff) }},
		"WithMaxHold":  {opts: []dlock.Option{dlock.WithMaxHold(handoff / 10)}, end: func(*rig) { pass(handoff / 10) }, want: dlock.ErrLost},
		"a revocation": {end: func(r *rig) { locktest.Revoke(r, r.rival, "k"); pass(0) }, want: dlock.ErrRevoked},
		"a failed renewal": {opts: []dlock.Option{dlock.WithTTL(handoff)}, end: func(r *rig) {
			r.store.Divert(memtest.Renew, memtest.Fail(dlock.ErrUnavailable))
			pass(handoff / 2)
		}},
		"a silent store": {opts: []dlock.Option{dlock.WithTTL(handoff)}, end: func(r *rig) {
			r.store.Divert(memtest.Renew, r.hang)
			pass(handoff * 3 / 4)
		}},
		"a revocation that is not yet confirmed": {end: func(r *rig) {
			r.store.Divert(memtest.Renew, r.hang)
			locktest.Revoke(r, r.rival, "k")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(r *rig) {
				holder, rival := r.handedOver(row.opts...)
				local := r.enqueue(r.Context(), r.hot(row.opts...).Writer())
				row.end(r)
				testenv.Is(r, holder.Unlock(), row.want)
				locktest.WantAfter(r, rival.Lease(r), holder)
				local.WantWaiting(r)
				testenv.OK(r, rival.Lease(r).Unlock())
				locktest.WantAfter(r, local.Lease(r), rival.Lease(r))
			})
		})
	}
}

func TestLockPassesOnlyBetweenCallsThatAreAlike(t *testing.T) {
	for _, other := range []dlock.Option{dlock.WithTTL(time.Hour), dlock.WithIdentity("li"), dlock.WithLabels(map[string]string{"user": "li"}), dlock.WithLocalHandoff(time.Hour), dlock.WithMaxHold(time.Hour)} {
		run(t, func(r *rig) {
			holder, rival := r.handedOver()
			local := r.enqueue(r.Context(), r.hot(other).Writer())
			testenv.OK(r, holder.Unlock())
			locktest.WantAfter(r, rival.Lease(r), holder)
			local.WantWaiting(r)
		})
	}
}

func TestHandoffWaitsForTokensOrGoesThroughTheStore(t *testing.T) {
	run(t, func(r *rig) {
		r.store.Divert(memtest.Reserve, func(_ string, call func() error) error {
			time.Sleep(time.Millisecond)
			return call()
		})
		r.handedOver()
	})
	for _, hangs := range []bool{false, true} {
		run(t, func(r *rig) {
			r.store.Divert(memtest.Reserve, memtest.Fail(dlock.ErrUnavailable))
			if hangs {
				r.store.Divert(memtest.Reserve, r.hang)
			}
			holder, rival, local := r.contend()
			testenv.OK(r, holder.Unlock())
			locktest.WantAfter(r, rival.Lease(r), holder)
			local.WantWaiting(r)
		})
	}
}

func TestLossThatAnotherTurnFindsEndsTheLease(t *testing.T) {
	run(t, func(r *rig) {
		holder := locktest.Take(r, r.hot().Writer())
		r.store.Divert(memtest.Reserve, memtest.Fail(dlock.ErrLost))
		r.store.Divert(memtest.Renew, memtest.Fail(dlock.ErrLost))
		r.enqueue(r.Context(), r.hot().Writer())
		testenv.Is(r, holder.Err(), dlock.ErrLost)
	})
}

// A deafStore never tells its client to renew.
type deafStore struct{ driver.Backend }

func (s deafStore) Claim(req driver.Request) (driver.Claim, error) {
	req.Recheck = nil
	return s.Backend.Claim(req)
}

func TestWaiterThatTheStoreGrantsTooDoesNotUseTheLostClaim(t *testing.T) {
	run(t, func(r *rig) {
		r.client = locktest.NewClient(r, deafStore{r.store}, dlock.Config{})
		holder := locktest.Take(r, r.hot().Writer())
		answer := make(chan struct{})
		r.store.Divert(memtest.Acquire, func(_ string, call func() error) error {
			defer func() { <-answer }()
			return call()
		})
		local := r.enqueue(r.Context(), r.hot().Writer())
		r.store.Memory.Lose("k")
		pass(0)
		testenv.OK(r, holder.Unlock())
		close(answer)
		testenv.Equal(r, "the token", local.Lease(r).Token(), locktest.Inspect(r, r.rival, "k").Holders[0].Token)
	})
}

func TestLastUnlockLeavesNoWithdrawnClaimBehind(t *testing.T) {
	run(t, func(r *rig) {
		holder := locktest.Take(r, r.hot().Writer())
		local := r.enqueue(r.Context(), r.hot().Writer())
		r.store.Divert(memtest.Release, func(_ string, call func() error) error {
			r.store.Divert(memtest.Release, nil)
			time.Sleep(time.Millisecond)
			return call()
		})
		testenv.OK(r, holder.Unlock())
		pass(0)
		testenv.OK(r, local.Lease(r).Unlock())
		locktest.WantFree(r, r.rival.Mutex("k"))
	})
}

func TestTryLockDoesNotPassWaitersThatTheStoreLacks(t *testing.T) {
	run(t, func(r *rig) {
		r.handedOver()
		r.enqueue(r.Context(), r.hot().Writer())
		began := time.Now()
		locktest.WantBusy(r, r.hot().Writer())
		testenv.Equal(r, "the wait", time.Since(began), 0)
	})
}

func TestReaderDoesNotJoinAClaimThatMayBeRevoked(t *testing.T) {
	run(t, func(r *rig) {
		first := locktest.Take(r, r.hot().Reader())
		r.store.Divert(memtest.Renew, r.hang)
		locktest.Revoke(r, r.rival, "k")
		testenv.Equal(r, "it has a claim of its own", locktest.Take(r, r.hot().Reader()).Token() > first.Token(), true)
	})
}

func TestLocalWaitersShow(t *testing.T) {
	run(t, func(r *rig) {
		holder, _, local := r.contend()
		r.wantWaiters(2) // at once, while there have been no hand-offs
		testenv.OK(r, holder.Unlock())
		local.Lease(r)
		pass(0)
		r.wantWaiters(1)

		first, second := r.enqueue(r.Context(), r.hot().Writer()), r.enqueue(r.Context(), r.hot().Writer())
		pass(hideFor)
		r.wantWaiters(3)
		testenv.OK(r, local.Lease(r).Unlock())
		first.Lease(r)
		second.Cancel()
		testenv.Is(r, second.Err(r), dlock.ErrBusy)
		pass(0)
		r.wantWaiters(1)
	})
}

func TestWaitThatRunsOutBehindHandoffsIsBusy(t *testing.T) {
	for _, timeout := range []time.Duration{hideFor / 2, hideFor + time.Millisecond} {
		run(t, func(r *rig) {
			r.handedOver()
			ctx, cancel := context.WithTimeout(r.Context(), timeout)
			defer cancel()
			r.store.Divert(memtest.Acquire, func(string, func() error) error {
				<-ctx.Done()
				return dlock.ErrUnavailable // as from a backend that has had no answer yet
			})
			_, err := r.hot().Writer().Lock(ctx)
			testenv.Is(r, err, dlock.ErrBusy)
			testenv.Is(r, err, context.DeadlineExceeded)
		})
	}
}

func TestDeadlockThroughAHandedLockIsBroken(t *testing.T) {
	run(t, func(r *rig) {
		holder, rival := r.handedOver()
		rival.Cancel()
		other, ctx := r.hold(r.Context(), r.client.Mutex("other"))
		first := r.enqueue(holder.Context(r.Context()), r.client.Mutex("other"))
		pass(time.Millisecond)
		_, err := r.hot().Writer().Lock(ctx)
		testenv.Is(r, err, dlock.ErrCycle)
		testenv.OK(r, other.Unlock())
		first.Lease(r)
	})
}

func TestOverlappingReadersShareAClaim(t *testing.T) {
	run(t, func(r *rig) {
		first := locktest.Take(r, r.hot().Reader())
		writer := r.enqueue(r.Context(), r.rival.Mutex("k"))
		second := locktest.Take(r, r.hot().Reader())
		testenv.Equal(r, "claims", r.store.Calls(memtest.Acquire), 1)
		testenv.OK(r, first.Unlock())

		pass(3 * ttl)
		late := r.enqueue(r.Context(), r.hot().Reader())
		testenv.OK(r, second.Err())
		writer.WantWaiting(r)
		testenv.OK(r, second.Unlock())
		locktest.WantAfter(r, writer.Lease(r), second)

		later := r.enqueue(r.Context(), r.hot().Reader())
		testenv.OK(r, writer.Lease(r).Unlock())
		late.Lease(r)
		later.Lease(r)
		pass(0)
		locktest.Revoke(r, r.rival, "k")
		pass(0)
		testenv.Is(r, late.Lease(r).Err(), dlock.ErrRevoked)
		testenv.Is(r, later.Lease(r).Err(), dlock.ErrRevoked)
	})
}

func TestReadersThatWaitOnlyForTheStoreRefuseNoOther(t *testing.T) {
	for _, take := range []func(*dlock.Locker, context.Context) (*dlock.Lease, error){(*dlock.Locker).TryLock, (*dlock.Locker).Lock} {
		run(t, func(r *rig) {
			reader := r.hot(dlock.WithMaxWaiters(2)).Reader()
			locktest.Take(r, reader)
			pass(handoff - time.Millisecond)
			locktest.Take(r, reader)
			pass(time.Millisecond)
			r.store.Divert(memtest.Acquire, func(_ string, call func() error) error {
				time.Sleep(time.Millisecond)
				return call()
			})
			r.enqueue(r.Context(), reader)
			r.enqueue(r.Context(), reader)
			_, err := take(reader, r.Context())
			testenv.OK(r, err)
			pass(time.Second)
		})
	}
}

func TestReaderDoesNotPassAWriterOfItsOwnClient(t *testing.T) {
	run(t, func(r *rig) {
		reader := locktest.Take(r, r.hot().Reader())
		writer := r.enqueue(r.Context(), r.hot().Writer())
		late := r.enqueue(r.Context(), r.hot().Reader())
		testenv.OK(r, reader.Unlock())
		locktest.WantAfter(r, writer.Lease(r), reader)
		late.WantWaiting(r)
	})
}

func TestMaxWaitersCountsThoseBehindHandoffs(t *testing.T) {
	run(t, func(r *rig) {
		holder, _ := r.handedOver()
		bounded := r.hot(dlock.WithMaxWaiters(2)).Writer()
		first, second := r.enqueue(r.Context(), bounded), r.enqueue(r.Context(), bounded)
		_, err := bounded.Lock(r.Context())
		testenv.Is(r, err, dlock.ErrBusy)
		pass(hideFor) // the store now has three, but these were let in
		second.WantWaiting(r)
		testenv.OK(r, holder.Unlock())
		first.Lease(r)
	})
}

func TestShutdownEndsTheHandoffs(t *testing.T) {
	run(t, func(r *rig) {
		holder, rival := r.handedOver()
		local := r.enqueue(r.Context(), r.hot().Writer())
		time.AfterFunc(time.Millisecond, func() { testenv.OK(r, holder.Unlock()) })
		testenv.OK(r, r.client.Shutdown(r.Context()))
		testenv.Is(r, local.Err(r), dlock.ErrClosed)
		locktest.WantAfter(r, rival.Lease(r), holder)
	})
}

func TestHandoffsExcludeUnderRandomUse(t *testing.T) {
	for seed := range uint64(20) {
		run(t, func(r *rig) {
			slow := func(_ string, call func() error) error {
				time.Sleep(time.Millisecond)
				defer time.Sleep(time.Millisecond)
				return call()
			}
			for _, op := range []memtest.Op{memtest.Acquire, memtest.Reserve, memtest.Renew, memtest.Release} {
				r.store.Divert(op, slow)
			}
			var writers, readers, written atomic.Int64
			var callers parallel.Group
			for caller := range uint64(12) {
				random := rand.New(rand.NewPCG(seed, caller))
				upTo := func(d time.Duration) time.Duration { return 1 + time.Duration(random.Int64N(int64(d))) }
				callers.Go(func() {
					for range 40 {
						rw := []*dlock.Client{r.client, r.client, r.rival}[caller%3].RWMutex("k", dlock.WithTTL(time.Second), dlock.WithLocalHandoff(2*time.Second), dlock.WithWaitTimeout(upTo(2*hideFor)))
						writes := random.Uint64N(4) < seed%5
						locker, inside := rw.Reader(), &readers
						if writes {
							locker, inside = rw.Writer(), &writers
						}
						lease, err := []func(context.Context) (*dlock.Lease, error){locker.TryLock, locker.Lock, locker.Lock}[random.IntN(3)](r.Context())
						if err != nil {
							continue
						}
						inside.Add(1)
						if writers.Load() > 1 || (writers.Load() > 0 && readers.Load() > 0) || lease.Token() <= written.Load() {
							r.Errorf("seed %d: token %d after %d, with %d writers and %d readers", seed, lease.Token(), written.Load(), writers.Load(), readers.Load())
						} else if writes {
							written.Store(lease.Token())
						}
						time.Sleep(upTo(40 * time.Millisecond))
						inside.Add(-1)
						testenv.OK(r, lease.Unlock())
					}
				})
			}
			callers.Wait()
			pass(10 * time.Millisecond)
			testenv.Equal(r, "lines", r.client.Lines(), 0)
			locktest.WantFree(r, r.rival.Mutex("k"))
		})
	}
}
