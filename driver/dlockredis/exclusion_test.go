package dlockredis

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/protocol"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/store"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
)

func TestCutOffHolderStopsBeforeItsSuccessorEnters(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	client, proxy := r.proxied(2 * shortTTL)
	lease := locktest.Take(t, client.Mutex("k"))
	work := lease.Context(t.Context())
	successor := r.enqueue("k", r.client(longTTL).Mutex("k"))

	heal := proxy.Cut()
	next := successor.Lease(t)
	testenv.Is(t, context.Cause(work), dlock.ErrLost) // by its timer: nobody has called lease.Err

	heal() // the renewals that were held up arrive
	testenv.Is(t, lease.Unlock(), dlock.ErrLost)
	testenv.OK(t, next.Unlock())
}

func TestLateReplyReturnsNoLease(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	client, proxy := r.proxied(shortTTL)
	arrive := make(chan struct{})
	granted := proxy.Once(replyTo(protocol.Acquire), testenv.HoldUntil(arrive))
	late := locktest.Wait(t.Context(), client.Mutex("k"))
	testenv.Receive(t, granted)

	rival := locktest.Wait(t.Context(), r.client(longTTL).Mutex("k")).Lease(t)
	close(arrive)
	r.awaitWaiters("k", 1)
	late.WantWaiting(t)

	testenv.OK(t, rival.Unlock())
	if token := late.Lease(t).Token(); token <= rival.Token() {
		t.Errorf("token %d follows %d", token, rival.Token())
	}
}

func TestValidityNeverOutlastsTheKey(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	client, proxy := r.proxied(2 * shortTTL)
	proxy.Apply(func(c *testenv.Chunk) bool {
		if replyTo(protocol.Acquire, protocol.Poll, protocol.Renew)(c) || isMessage(c) {
			c.Delay(250 * time.Millisecond)
		}
		return true
	})
	follow := func(lease *dlock.Lease) {
		for range 20 {
			validUntil := lease.ValidUntil()
			kept := r.rdb.PTTL(t.Context(), "lock:k").Val()
			if left := time.Until(validUntil); left > kept {
				t.Fatalf("the lease has %v left, and the key %v", left, kept)
			}
			time.Sleep(50 * time.Millisecond)
		}
	}
	first := locktest.Wait(t.Context(), client.Mutex("k")).Lease(t)
	handedOver := r.enqueue("k", client.Mutex("k"))
	follow(first)
	testenv.OK(t, first.Unlock())
	follow(handedOver.Lease(t))
}

func TestLateRenewalRevivesNoLease(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	client, proxy := r.proxied(shortTTL)
	lease := locktest.Take(t, client.Mutex("k"))
	arrive := make(chan struct{})
	proxy.Apply(func(c *testenv.Chunk) bool { return !replyTo(protocol.Renew)(c) || testenv.HoldUntil(arrive)(c) })

	testenv.Receive(t, lease.Done())
	close(arrive) // each says that the renewal succeeded
	locktest.Wait(t.Context(), r.client(longTTL).Mutex("k")).Lease(t)
	testenv.Is(t, lease.Err(), dlock.ErrLost)
}

func TestHoldSurvivesOneFailedRenewal(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]testenv.Rule{"severed": testenv.Sever, "hung": testenv.HoldUntil(nil)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			client, proxy := r.proxied(shortTTL)
			failed := proxy.Once(requestFor(protocol.Renew), fault)
			lease := locktest.Take(t, client.Mutex("k"))
			testenv.Receive(t, failed)

			time.Sleep(shortTTL)
			testenv.OK(t, lease.Unlock())
		})
	}
}

func TestOldGrantMessageGrantsNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	others := r.client(longTTL)
	first := locktest.Take(t, others.Mutex("k"))
	client, proxy := r.proxied(shortTTL)
	waiter := r.enqueue("k", client.Mutex("k"))
	r.awaitListening("k")

	// The waiter is granted the lock, but hears nothing until that has expired.
	var deaf atomic.Bool
	deaf.Store(true)
	deliver, delivered := make(chan struct{}), make(chan struct{}, 10)
	proxy.Apply(func(c *testenv.Chunk) bool {
		if isMessage(c) {
			c.Hold(deliver)
			delivered <- struct{}{}
		} else if deaf.Load() && carries(c, protocol.Poll) {
			return testenv.Sever(c)
		}
		return true
	})
	testenv.OK(t, first.Unlock())
	second := locktest.Wait(t.Context(), others.Mutex("k")).Lease(t)
	deaf.Store(false)
	r.awaitWaiters("k", 1)

	close(deliver)
	testenv.Receive(t, delivered)
	time.Sleep(shortTTL / 2)
	waiter.WantWaiting(t)
	testenv.OK(t, second.Unlock())
	waiter.Lease(t)
}

func TestWaiterWhoseClaimHasGoneQueuesAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	holder := locktest.Take(t, r.client(longTTL).Mutex("k"))
	waiter := r.enqueue("k", r.client(shortTTL).Mutex("k"))

	r.do("del", queueOf("lock:k"))
	r.awaitWaiters("k", 1)
	waiter.WantWaiting(t)
	testenv.OK(t, holder.Unlock())
	waiter.Lease(t)
}

func TestEmptyRestartLosesTheLeaseButTokensRise(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	mutex := r.client(3 * shortTTL).Mutex("k")
	before := locktest.Take(t, mutex)

	r.server.Restart(t)
	after := locktest.Wait(t.Context(), mutex).Lease(t)
	if after.Token() <= before.Token() {
		t.Errorf("token %d follows %d", after.Token(), before.Token())
	}
	testenv.Receive(t, before.Done())
	testenv.Is(t, before.Unlock(), dlock.ErrLost)
	testenv.OK(t, after.Unlock())
}

func TestTokensRiseWhenTheClockStepsBack(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	last := time.Now().Add(time.Hour).UnixMicro() // granted when the clock was an hour ahead
	r.do("set", protocol.CounterKey, last)
	client := r.client(longTTL)
	for _, locker := range []*dlock.Locker{client.Mutex("k"), client.RWMutex("k").Reader(), client.Mutex("k")} {
		lease := locktest.Take(t, locker)
		if lease.Token() <= last {
			t.Fatalf("token %d follows %d", lease.Token(), last)
		}
		last = lease.Token()
		testenv.OK(t, lease.Unlock())
	}
}

func TestUnlockReportsALockThatWasTakenAway(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	err := r.client(longTTL).Mutex("k").Do(t.Context(), func(context.Context) error {
		r.do("set", "lock:k", "somebody else's")
		return nil
	})
	testenv.Is(t, err, dlock.ErrLost)
	testenv.Equal(t, "the key", r.rdb.Get(t.Context(), "lock:k").Val(), "somebody else's")
	testenv.Await(t, "it has warned", func() bool { return r.log.Count("lease lost") == 1 }) // after Unlock is answered
}

func TestForeignValueIsAHolderToWaitFor(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	client := r.client(longTTL)
	for _, write := range [][]any{
		{"set", "lock:k", "token", "nx", "ex", 600}, {"hset", "lock:k", "thread", 1}, {"zadd", "lock:k", 1, "member"},
	} {
		r.do(write...)
		stored := r.rdb.Dump(t.Context(), "lock:k").Val()
		locktest.WantBusy(t, client.RWMutex("k").Reader())
		quitter, waiter := r.enqueue("k", client.Mutex("k")), r.enqueue("k", client.Mutex("k"))
		r.awaitListening("k")
		time.Sleep(4 * store.PollEvery)
		quitter.Cancel() // the polling falls to the next
		r.awaitWaiters("k", 1)
		testenv.Equal(t, "the foreign value", r.rdb.Dump(t.Context(), "lock:k").Val(), stored)

		r.do("del", "lock:k") // which publishes nothing
		lease := waiter.Lease(t)
		testenv.Equal(t, "SET NX succeeded", r.rdb.SetNX(t.Context(), "lock:k", "token", time.Minute).Val(), false)
		testenv.OK(t, lease.Unlock())
	}
}
