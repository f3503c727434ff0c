package dlockredis

import (
	"context"
	"strconv"
	"testing"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/protocol"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
)

func TestLostAcquireReplyMakesOneHold(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	client, proxy := r.proxied(longTTL)
	for _, locker := range []*dlock.Locker{client.Mutex("k"), client.RWMutex("k").Reader(), client.Semaphore("k", 2)} {
		firstReply := make(chan []byte, 1)
		proxy.Once(replyTo(protocol.Try), func(c *testenv.Chunk) bool {
			firstReply <- c.Data
			return testenv.Sever(c)
		})
		lease := locktest.Take(t, locker)
		testenv.Contains(t, string(testenv.Receive(t, firstReply)), strconv.FormatInt(lease.Token(), 10))

		testenv.OK(t, lease.Unlock())
		testenv.Equal(t, "holders left", r.rdb.Exists(t.Context(), "lock:k").Val(), 0)
	}
}

func TestLostReleaseReplyIsNoLossAndSparesTheNextHold(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	client, proxy := r.proxied(longTTL)
	old := locktest.Take(t, client.Mutex("k"))
	hangUp := make(chan struct{})
	released := proxy.Once(replyTo(protocol.Release), func(c *testenv.Chunk) bool {
		c.Hold(hangUp)
		return testenv.Sever(c)
	})
	unlocked := make(chan error)
	go func() { unlocked <- old.Unlock() }()
	testenv.Receive(t, released)

	current := locktest.Take(t, client.Mutex("k"))
	repeated := proxy.Once(replyTo(protocol.Release), forward)
	close(hangUp)
	testenv.Receive(t, repeated)
	testenv.IsNot(t, testenv.Receive(t, unlocked), dlock.ErrLost)
	testenv.OK(t, current.Unlock())
}

func TestAcquireThatArrivesAfterItsReleaseIsTurnedAway(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	client, proxy := r.proxied(longTTL)
	arrive := make(chan struct{})
	strayed := proxy.Once(requestFor(protocol.Try), func(c *testenv.Chunk) bool {
		c.HangUp()
		c.Hold(arrive)
		return true
	})
	locktest.WantFree(t, client.Mutex("k"))
	testenv.Receive(t, strayed)

	calls := r.scriptCalls()
	close(arrive)
	testenv.Await(t, "the late request has run", func() bool { return r.scriptCalls() > calls })
	locktest.WantFree(t, r.client(longTTL).Mutex("k"))
	for _, key := range r.keys() {
		if r.rdb.PTTL(t.Context(), key).Val() <= 0 {
			t.Errorf("%q never expires", key)
		}
	}
}

func TestReleaseFollowsAnAcquireThatIsStillOut(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	client, proxy := r.proxied(longTTL)
	arrive := make(chan struct{})
	sent := proxy.Once(requestFor(protocol.Acquire), testenv.HoldUntil(arrive))
	waiter := locktest.Wait(t.Context(), client.Mutex("k"))
	testenv.Receive(t, sent)
	waiter.Cancel()
	testenv.Is(t, waiter.Err(t), context.Canceled)

	close(arrive)
	testenv.Await(t, "the request has run", func() bool { return r.rdb.Exists(t.Context(), protocol.CounterKey).Val() == 1 })
	locktest.Wait(t.Context(), r.client(longTTL).Mutex("k")).Lease(t)
}

func TestUnconfirmedReleaseSucceedsInTheBackground(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	client, proxy := r.proxied(longTTL)
	testenv.OK(t, client.Mutex("k").Do(t.Context(), func(context.Context) error {
		proxy.Apply(testenv.Sever)
		return nil
	}))
	rival := r.client(longTTL).Mutex("k")
	locktest.WantBusy(t, rival)

	proxy.Apply(nil)
	locktest.Wait(t.Context(), rival).Lease(t)
}

func TestDeadClientsLeaveNoKeys(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	client, proxy := r.proxied(shortTTL)
	locktest.Take(t, client.Mutex("a"))
	locktest.Take(t, client.RWMutex("b").Reader())
	r.enqueue("a", client.Mutex("a"))
	r.enqueue("b", client.Mutex("b"))

	proxy.Apply(testenv.Sever)
	testenv.Await(t, "the keys have expired", func() bool { return len(r.keys()) == 0 })
}
