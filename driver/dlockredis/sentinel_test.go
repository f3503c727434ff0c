package dlockredis

import (
	"context"
	"net"
	"strconv"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/store"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/redistest"
)

// failoverTTL outlasts a failover on a busy machine.
const failoverTTL = 18 * time.Second

var failovers = map[string]struct {
	downAfter time.Duration
	cause     func(*testing.T, *redistest.Sentinel)
}{
	"killed": {time.Second, func(_ *testing.T, s *redistest.Sentinel) { s.Primary.Kill() }},
	"frozen": {time.Second, func(t *testing.T, s *redistest.Sentinel) { s.Primary.Freeze(t) }},
	"switched": {time.Minute, func(t *testing.T, s *redistest.Sentinel) {
		testenv.OK(t, s.Control(t).Failover(t.Context(), redistest.MasterName).Err())
	}},
}

func TestHoldersAndWaitersRideThroughASentinelFailover(t *testing.T) {
	t.Parallel()
	for name, failover := range failovers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sentinel := redistest.StartSentinel(t, failover.downAfter)
			old, promoted := rigOn(t, sentinel.Primary), rigOn(t, sentinel.Replica)
			client := func(ttl time.Duration) *dlock.Client { return old.clientOn(sentinel.Client(t), Config{}, ttl) }
			holder, forgotten := locktest.Take(t, client(failoverTTL).Mutex("k")), locktest.Take(t, client(failoverTTL).Mutex("other"))
			first, second := old.enqueue("k", client(longTTL).Mutex("k")), old.enqueue("k", client(longTTL).Mutex("k"))
			old.awaitListening("k")
			promoted.awaitWaiters("k", 2)
			promoted.do("config", "set", "replica-read-only", "no")
			promoted.do("del", "lock:other") // as if it had never been replicated

			failover.cause(t, sentinel)
			sentinel.AwaitFailover(t)
			promoted.awaitListening("k")
			locktest.AwaitRenewal(t, holder)
			testenv.Receive(t, forgotten.Done())
			testenv.Is(t, forgotten.Unlock(), dlock.ErrLost)

			promoted.awaitQuiet()
			first.WantWaiting(t)
			testenv.OK(t, holder.Unlock())
			locktest.WantAfter(t, first.Lease(t), holder)
			testenv.OK(t, first.Lease(t).Unlock())
			second.Lease(t)
		})
	}
}

func TestTrafficWithReplicasNeverOverlapsThroughASentinelFailover(t *testing.T) {
	t.Parallel()
	for name, failover := range failovers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sentinel := redistest.StartSentinel(t, failover.downAfter)
			r := rigOn(t, sentinel.Replica)
			var lockers []*dlock.Locker
			for range 3 {
				client := r.clientOn(sentinel.Client(t), Config{Replicas: 1}, 3*shortTTL)
				lockers = append(lockers, client.Mutex("a"), client.Mutex("b"))
			}
			traffic := locktest.StartTraffic(t, lockers...)
			traffic.AwaitProgress()

			failover.cause(t, sentinel)
			sentinel.AwaitFailover(t)
			redistest.StartReplica(t, sentinel.Replica, sentinel.Replica.Addr)
			traffic.AwaitProgress()
		})
	}
}

func TestSilentSentinelIsPassedOver(t *testing.T) {
	t.Parallel()
	sentinel := redistest.StartSentinel(t, time.Minute)
	silent := testenv.NewProxy(t, sentinel.Addr)
	silent.Cut()
	var waiters []*locktest.Waiter
	for i := range 8 { // each shuffles its list
		rdb := redis.NewFailoverClient(&redis.FailoverOptions{MasterName: redistest.MasterName, SentinelAddrs: []string{silent.Addr, sentinel.Addr}, MaxRetries: -1})
		defer rdb.Close()
		waiters = append(waiters, locktest.Wait(t.Context(), rigOn(t, sentinel.Primary).clientOn(rdb, Config{}, longTTL).Mutex(strconv.Itoa(i))))
	}
	for _, w := range waiters {
		testenv.OK(t, w.Lease(t).Unlock())
	}
}

// A deposed primary can still publish a grant, so a message is believed only where there is no other.
func TestMessagesAreTrustedOnlyFromAServerThatCannotBeDeposed(t *testing.T) {
	t.Parallel()
	trusts := func(rdb redis.UniversalClient) bool {
		b, err := New(rdb, nil)
		testenv.OK(t, err)
		defer b.Close()
		p, failure := b.store.Router.(store.OneServer).Profile(nil)
		testenv.Equal(t, "the check's fault", failure, nil)
		return p.TrustsMessages
	}
	alone, sentinel := redistest.Start(t), redistest.StartSentinel(t, time.Minute)
	testenv.Equal(t, "alone", trusts(alone.Client(t)), true)
	testenv.Equal(t, "with a replica", trusts(sentinel.Primary.Client(t)), false)
	toAlone := func(context.Context, string, string) (net.Conn, error) { return net.Dial("tcp", alone.Addr) }
	testenv.Equal(t, "under any placeholder", trusts(redistest.Connect(t, &redis.Options{Addr: "primary", Dialer: toAlone})), false)
}
