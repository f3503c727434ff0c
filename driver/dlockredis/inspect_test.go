package dlockredis

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/protocol"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/store"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
)

func listKeys(t testing.TB, client *dlock.Client) string {
	t.Helper()
	page, err := client.List(t.Context(), dlock.Query{})
	testenv.OK(t, err)
	var keys []string
	for _, lock := range page.Locks {
		keys = append(keys, lock.Key)
	}
	return strings.Join(keys, " ")
}

func TestListingScansPastOtherKeys(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.do("eval", "for i = 1, ARGV[1] do redis.call('SET', 'app' .. i, '') end return 1", 0, 5*store.ScanCount)
	client := r.clientOn(r.rdb, Config{Prefix: "app[1]*"}, longTTL)
	locktest.Take(t, client.Multi([]string{"a", "b", "c", "d", "e"}))

	testenv.Equal(t, "the keys", listKeys(t, client), "a b c d e")
	testenv.Equal(t, "KEYS was used", strings.Contains(r.rdb.Info(t.Context(), "commandstats").Val(), "cmdstat_keys"), false)
}

func TestForeignHolderIsShownWithoutItsValue(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	client, proxy := r.proxied(longTTL)
	proxy.Apply(func(c *testenv.Chunk) bool {
		if bytes.Contains(c.Data, []byte("secret")) {
			t.Error("a foreign value left the server")
		}
		return true
	})
	r.do("set", "lock:a", "secret", "ex", 600)
	r.do("hset", "lock:b", "secret", 1)
	r.do("zadd", "lock:c", 1, "secret")
	r.do("set", "lock:d", protocol.RecordVersion+"and no more")
	r.do("zadd", "lock:e", 1, protocol.RecordVersion+"x")
	r.enqueue("a", client.Mutex("a"))

	testenv.Equal(t, "the keys", listKeys(t, client), "a b c d e")
	for _, key := range []string{"a", "b", "c", "d", "e"} {
		lock := locktest.Inspect(t, client, key)
		holder := lock.Holders[0]
		testenv.Equal(t, "it expires", holder.TimeLeft > time.Minute, key == "a")
		holder.TimeLeft = 0
		testenv.Equal(t, "the holder", fmt.Sprint(holder), fmt.Sprint(dlock.ClaimInfo{Foreign: true}))
		testenv.Equal(t, "it has a waiter", len(lock.Waiters) == 1, key == "a")
		testenv.Is(t, client.Revoke(t.Context(), key, strings.Repeat("0", protocol.IDLength)), dlock.ErrNotHeld)
	}
}

func TestDeadWaiterIsNotShown(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	operator := r.client(longTTL)
	locktest.Take(t, operator.Mutex("k"))
	client, proxy := r.proxied(shortTTL)
	r.enqueue("k", operator.Mutex("k"))
	r.enqueue("k", client.Mutex("k"))
	proxy.Cut()
	testenv.Await(t, "one waiter is left", func() bool { return len(locktest.Inspect(t, operator, "k").Waiters) == 1 })
	testenv.Equal(t, "records in the queue", r.waiters("k"), 2)
}

func TestOnlyAWaiterStoresWhatItHolds(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	client := r.client(longTTL)
	locktest.Take(t, client.Multi([]string{"a", "b"}))
	testenv.Equal(t, "the holder lists holds", strings.Contains(r.rdb.Get(t.Context(), "lock:b").Val(), "holds"), false)

	r.enqueue("b", client.Multi([]string{"0", "b"}))
	testenv.Equal(t, "the waiter's hold", locktest.Inspect(t, client, "b").Waiters[0].Nesting.Holds[0].Key, "0")
}

func TestNestedTryWhoseReplyIsLostLeavesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	client, proxy := r.proxied(longTTL)
	outer, holder := locktest.Take(t, client.Mutex("outer")), locktest.Take(t, r.client(longTTL).Mutex("k"))
	deliver := make(chan struct{})
	held := proxy.Once(requestFor(protocol.Try), func(c *testenv.Chunk) bool {
		c.HangUp()
		<-deliver
		return true
	})
	waiter := locktest.Wait(outer.Context(t.Context()), client.Mutex("k"))
	testenv.Receive(t, held)
	r.awaitWaiters("k", 1)
	testenv.OK(t, holder.Unlock())
	testenv.OK(t, waiter.Lease(t).Unlock())

	calls := r.scriptCalls()
	close(deliver)
	testenv.Await(t, "the late request has run", func() bool { return r.scriptCalls() > calls })
	locktest.WantFree(t, client.Mutex("k"))
}

func TestOperatorsLeaveASilentServerWhenTheirContextEnds(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	client, proxy := r.proxied(longTTL)
	for _, call := range []func(context.Context) error{
		func(ctx context.Context) error { _, err := client.List(ctx, dlock.Query{}); return err },
		func(ctx context.Context) error { _, err := client.Inspect(ctx, "k"); return err },
		func(ctx context.Context) error {
			return client.Revoke(ctx, "k", strings.Repeat("0", protocol.IDLength))
		},
	} {
		ctx, cancel := context.WithCancel(t.Context())
		proxy.Apply(func(c *testenv.Chunk) bool {
			cancel()
			return testenv.HoldUntil(nil)(c)
		})
		testenv.Is(t, call(ctx), dlock.ErrUnavailable, context.Canceled)
	}
}

func TestListingCoversEveryPrimaryOrFails(t *testing.T) {
	t.Parallel()
	c := newClusterRig(t, time.Minute)
	client, keys := c.client(Config{}, longTTL), []string{keyOn(0, "a"), keyOn(1, "b"), keyOn(2, "c")}
	locktest.Take(t, client.Multi(keys))
	testenv.Equal(t, "the keys", listKeys(t, c.client(Config{}, longTTL)), strings.Join(keys, " "))

	c.Primaries[1].Kill()
	_, err := client.List(t.Context(), dlock.Query{})
	testenv.Is(t, err, dlock.ErrUnavailable)
}

func TestRedlockIsOperatedThroughAMajority(t *testing.T) {
	t.Parallel()
	p := newPanel(t, 3)
	operator, proxies := p.client(Config{}, longTTL)
	lease := p.takeWithout(2, p.mutex(Config{}, longTTL))
	p[0].do("set", "lock:minority", "somebody else's")
	testenv.Await(t, "all three have answered", func() bool { return listKeys(t, operator) == "k" })

	proxies[0].Apply(testenv.HoldUntil(nil))
	testenv.Equal(t, "the token", locktest.Inspect(t, operator, "k").Holders[0].Token, lease.Token())
	id := locktest.Revoke(t, operator, "k") // on one server of the two that have it
	testenv.Receive(t, lease.Done())
	testenv.Is(t, lease.Err(), dlock.ErrRevoked)

	p[1].server.Kill()
	p[2].server.Kill()
	testenv.Is(t, operator.Revoke(t.Context(), "k", id), dlock.ErrUnavailable)
	_, err := operator.List(t.Context(), dlock.Query{})
	testenv.Is(t, err, dlock.ErrUnavailable)
}

func TestKeyThatIsDeniedStopsNeitherListingNorDetection(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	shop, billing := r.clientAs("~lock:shop:* ~dlock:* &dlock:* +@all"), r.client(longTTL)
	nest := func(client *dlock.Client, held *dlock.Lease, key string) *locktest.Waiter {
		ahead := r.waiters(key)
		defer r.awaitWaiters(key, ahead+1)
		return locktest.Wait(held.Context(t.Context()), client.Mutex(key))
	}
	a, b := locktest.Take(t, shop.Mutex("shop:a")), locktest.Take(t, shop.Mutex("shop:b"))
	nest(billing, locktest.Take(t, billing.Mutex("billing:x")), "shop:a")
	nest(shop, a, "shop:b")
	testenv.Is(t, nest(shop, b, "shop:a").Err(t), dlock.ErrDeadlock)

	testenv.Equal(t, "the keys", listKeys(t, shop), "billing:x shop:a shop:b")
	_, err := shop.Inspect(t.Context(), "billing:x")
	testenv.Is(t, err, dlock.ErrUnavailable)
	testenv.Contains(t, err.Error(), "NOPERM")
}

func TestLockWhoseSlotMovesIsListedAndCanBeRevoked(t *testing.T) {
	t.Parallel()
	c := newClusterRig(t, time.Minute)
	client, moving, other := c.client(Config{}, longTTL), keyOn(0, "a"), keyOn(0, "b")
	lease := locktest.Take(t, client.Multi([]string{moving, other}))
	id := locktest.Inspect(t, client, moving).Holders[0].ID
	beginMigration(c.shards[0], c.shards[1], moving)

	page, err := client.List(t.Context(), dlock.Query{})
	testenv.OK(t, err)
	testenv.Is(t, page.Locks[0].Err, dlock.ErrUnavailable)
	testenv.Equal(t, "the other's holders", len(page.Locks[1].Holders), 1)
	testenv.OK(t, client.Revoke(t.Context(), moving, id))
	testenv.Receive(t, lease.Done())
}

func TestRedlockWithAServerDownShowsOneHolderOfAMutex(t *testing.T) {
	t.Parallel()
	p := newPanel(t, 3)
	operator, _ := p.client(Config{}, longTTL)
	lease := p.takeWithout(2, p.mutex(Config{}, longTTL))
	p[0].server.Kill()
	locktest.Take(t, p[2].client(longTTL).Mutex("k")) // as a ballot that will fail does
	holders := locktest.Inspect(t, operator, "k").Holders
	testenv.Equal(t, "the one holder", len(holders) == 1 && holders[0].Token == lease.Token(), true)
}
