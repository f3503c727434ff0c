package dlockredis

import (
	"bytes"
	"errors"
	"testing"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/protocol"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
)

func TestRevocationWhoseMessageIsLostIsHeardAtTheNextRenewal(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	client, proxy := r.proxied(2 * shortTTL)
	proxy.Apply(func(c *testenv.Chunk) bool { return !isMessage(c) })
	lease := locktest.Take(t, client.Mutex("k"))
	locktest.AwaitRenewal(t, lease)
	locktest.Revoke(t, r.client(longTTL), "k")
	testenv.Receive(t, lease.Done())
	testenv.Is(t, lease.Err(), dlock.ErrRevoked)
}

func TestRevocationWhileUnsubscribedIsHeardOnResubscribing(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	client, proxy := r.proxied(longTTL)
	subscribe := make(chan struct{})
	proxy.Apply(func(c *testenv.Chunk) bool {
		return !bytes.Contains(c.Data, []byte("subscribe")) || testenv.HoldUntil(subscribe)(c)
	})
	lease := locktest.Take(t, client.Mutex("k"))
	locktest.Revoke(t, r.client(longTTL), "k")
	close(subscribe)
	testenv.Receive(t, lease.Done())
	testenv.Is(t, lease.Err(), dlock.ErrRevoked)
}

func TestClaimRevokedBeforeItHeardOfItsGrantStartsAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	operator := r.client(longTTL)
	client, proxy := r.proxied(longTTL)
	holder := locktest.Take(t, operator.Mutex("k"))
	proxy.Apply(func(c *testenv.Chunk) bool { return !isMessage(c) })
	waiter := r.enqueue("k", client.Mutex("k"))
	r.awaitListening("k")
	r.awaitQuiet()
	polled := make(chan struct{})
	proxy.Apply(func(c *testenv.Chunk) bool {
		return !isMessage(c) && (!requestFor(protocol.Poll)(c) || testenv.HoldUntil(polled)(c))
	})
	testenv.OK(t, holder.Unlock())
	revoked := locktest.Revoke(t, operator, "k")
	close(polled)
	r.do("client", "kill", "type", "pubsub") // so that it polls

	lease := waiter.Lease(t)
	current := locktest.Inspect(t, operator, "k").Holders[0]
	testenv.Equal(t, "it holds under a new id", current.ID != revoked && current.Token == lease.Token(), true)
}

func TestRevokeWorksOnAServerThatIsOutOfMemory(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	client := r.client(longTTL)
	leases := map[string]*dlock.Lease{"m": locktest.Take(t, client.Mutex("m")), "s": locktest.Take(t, client.Semaphore("s", 2))}
	testenv.Await(t, "it has subscribed, which a full server may refuse", func() bool {
		return len(r.rdb.PubSubChannels(t.Context(), protocol.ChannelPrefix+"*").Val()) > 0
	})
	r.do("config", "set", "maxmemory", 1)
	for key, lease := range leases {
		locktest.Revoke(t, client, key)
		testenv.Receive(t, lease.Done())
		testenv.Is(t, lease.Unlock(), dlock.ErrRevoked)
	}
	testenv.Equal(t, "keys", len(r.keys()), 0)
}

func TestRevokeWhoseReplyIsLostDoesNotSayThatNobodyWasDisturbed(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	operator, proxy := r.proxied(longTTL)
	lease := locktest.Take(t, r.client(longTTL).Mutex("k"))
	id := locktest.Inspect(t, operator, "k").Holders[0].ID
	proxy.Once(replyTo(protocol.Revoke), func(c *testenv.Chunk) bool {
		c.Hold(lease.Done())
		_ = lease.Unlock()
		return testenv.Sever(c)
	})
	testenv.Is(t, operator.Revoke(t.Context(), "k", id), dlock.ErrUnavailable)
	testenv.Is(t, lease.Err(), dlock.ErrRevoked)
}

func TestRevocationThatTheReplicaLacksIsHeardButNotConfirmed(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	_, link := r.withReplica()
	client := r.acknowledged(longTTL)
	lease := locktest.Take(t, client.Mutex("k"))
	link.Cut()
	testenv.Is(t, client.Revoke(t.Context(), "k", locktest.Inspect(t, client, "k").Holders[0].ID), dlock.ErrUnavailable)
	testenv.Receive(t, lease.Done())
	testenv.Is(t, lease.Err(), dlock.ErrRevoked)
}

func TestClaimThatOneServerOfARedlockStillHasIsNotHeld(t *testing.T) {
	t.Parallel()
	p := newPanel(t, 3)
	client, proxies := p.client(Config{}, longTTL)
	operator, _ := p.client(Config{}, longTTL)
	lease := locktest.Take(t, client.Mutex("k"))
	id := locktest.Inspect(t, operator, "k").Holders[0].ID
	proxies[0].Apply(testenv.HoldUntil(nil))
	testenv.OK(t, lease.Unlock())
	testenv.Await(t, "all three answer", func() bool { return errors.Is(operator.Revoke(t.Context(), "k", id), dlock.ErrNotHeld) })
}

func TestRedlockHeedsARevocationThatOneSlowServerHas(t *testing.T) {
	t.Parallel()
	p := newPanel(t, 3)
	client, proxies := p.client(Config{}, 2*shortTTL)
	proxies[0].Apply(func(c *testenv.Chunk) bool { return !replyTo(protocol.Renew)(c) || testenv.Delay(shortTTL/5)(c) })
	lease := locktest.Take(t, client.Mutex("k"))
	locktest.AwaitRenewal(t, lease)
	locktest.Revoke(t, p[0].client(longTTL), "k")
	testenv.Receive(t, lease.Done())
	testenv.Is(t, lease.Err(), dlock.ErrRevoked)
}
