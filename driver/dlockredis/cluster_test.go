package dlockredis

import (
	"context"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/cluster"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/protocol"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/redistest"
)

// A clusterRig has a rig on each primary.
type clusterRig struct {
	*redistest.Cluster
	shards []*rig
}

func newClusterRig(t *testing.T, nodeTimeout time.Duration) *clusterRig {
	c := &clusterRig{Cluster: redistest.StartCluster(t, nodeTimeout)}
	for _, primary := range c.Primaries {
		c.shards = append(c.shards, rigOn(t, primary))
	}
	return c
}

func (c *clusterRig) client(cfg Config, ttl time.Duration) *dlock.Client {
	return c.shards[0].clientOn(c.Client(c.shards[0]), cfg, ttl)
}

// keyOn returns a key that begins with name and starts out on the given shard.
func keyOn(shard int, name string) string {
	for n := 0; ; n++ {
		if key := name + strconv.Itoa(n); int(protocol.KeysOf("lock:"+key).Slot)*3/protocol.Slots == shard {
			return key
		}
	}
}

// A migration moves a slot in the steps that redis-cli takes.
type migration struct {
	from, to *rig
	slot     uint16
}

func beginMigration(from, to *rig, key string) migration {
	m := migration{from, to, protocol.KeysOf("lock:" + key).Slot}
	to.do("cluster", "setslot", m.slot, "importing", redistest.NodeID(to.Context(), from.rdb))
	from.do("cluster", "setslot", m.slot, "migrating", redistest.NodeID(to.Context(), to.rdb))
	return m
}

func (m migration) move(key string) {
	host, port, _ := net.SplitHostPort(m.to.server.Addr)
	m.from.do("migrate", host, port, key, 0, testenv.Patience.Milliseconds())
}

func (m migration) finish() {
	for _, key := range m.from.rdb.ClusterGetKeysInSlot(m.from.Context(), int(m.slot), 100).Val() {
		m.move(key)
	}
	for _, r := range []*rig{m.to, m.from} {
		r.do("cluster", "setslot", m.slot, "node", redistest.NodeID(r.Context(), m.to.rdb))
	}
}

func TestLockOutlastsTheMoveOfItsSlot(t *testing.T) {
	t.Parallel()
	c := newClusterRig(t, 4*time.Second)
	key := keyOn(0, "k")
	holder := locktest.Take(t, c.client(Config{}, 2*shortTTL).Mutex(key))
	waiter := c.shards[0].enqueue(key, c.client(Config{}, longTTL).Mutex(key))
	rival := c.client(Config{}, longTTL).Mutex(key, dlock.WithWaitTimeout(300*time.Millisecond))

	m := beginMigration(c.shards[0], c.shards[1], key)
	for _, moved := range []string{protocol.SlotCounterKey(m.slot), "lock:" + key} {
		m.move(moved)
		_, err := rival.Lock(t.Context())
		testenv.Is(t, err, dlock.ErrUnavailable)
		locktest.AwaitRenewal(t, holder)
		locktest.AwaitRenewal(t, holder)
	}
	m.finish()

	locktest.AwaitRenewal(t, holder)
	c.shards[1].awaitWaiters(key, 1)
	c.shards[1].awaitQuiet()
	waiter.WantWaiting(t)
	testenv.OK(t, holder.Unlock())
	locktest.WantAfter(t, waiter.Lease(t), holder)
}

// While a slot moves, a script fails at its first command on a key that it has just deleted.
func TestReleaseCutShortByTheMoveOfItsSlotDropsNoWaiter(t *testing.T) {
	t.Parallel()
	c := newClusterRig(t, 4*time.Second)
	key := keyOn(0, "k")
	mutex := c.client(Config{}, longTTL).Mutex(key)
	holder := locktest.Take(t, mutex)
	first, second := c.shards[0].enqueue(key, mutex), c.shards[0].enqueue(key, mutex)
	c.shards[0].awaitQuiet()

	m := beginMigration(c.shards[0], c.shards[1], key)
	testenv.IsNot(t, holder.Unlock(), dlock.ErrLost)
	m.finish()

	next := first.Lease(t)
	locktest.WantAfter(t, next, holder)
	second.WantWaiting(t)
	testenv.OK(t, next.Unlock())
	locktest.WantAfter(t, second.Lease(t), next)
}

func TestWaiterThatEmptiesTheQueueOfAMovingSlotGetsTheLock(t *testing.T) {
	t.Parallel()
	c := newClusterRig(t, 4*time.Second)
	key, doomed := keyOn(0, "k"), c.Client(t)
	semaphore := c.client(Config{}, longTTL).Semaphore(key, 2)
	locktest.Take(t, semaphore)
	crashed := locktest.Take(t, c.shards[0].clientOn(doomed, Config{}, 2*shortTTL).Semaphore(key, 2))
	waiter := c.shards[0].enqueue(key, semaphore)

	m := beginMigration(c.shards[0], c.shards[1], key)
	testenv.OK(t, doomed.Close())
	testenv.Await(t, "the queue is gone", func() bool { return len(m.from.rdb.Keys(t.Context(), "*:queue:*").Val()) == 0 })
	m.finish()
	locktest.WantAfter(t, waiter.Lease(t), crashed)
}

func TestRenewalFollowsItsKeyToANewPrimaryPastASilentNode(t *testing.T) {
	t.Parallel()
	c, added := newClusterRig(t, time.Minute), newRig(t, "--cluster-enabled", "yes")
	for _, server := range slices.Concat(c.Primaries, c.Replicas) {
		host, port, _ := net.SplitHostPort(server.Addr)
		added.do("cluster", "meet", host, port)
	}
	testenv.Await(t, "the new node has joined", func() bool {
		return strings.Contains(added.rdb.ClusterInfo(t.Context()).Val(), "cluster_state:ok") &&
			strings.Contains(c.shards[0].rdb.ClusterNodes(t.Context()).Val(), redistest.NodeID(t.Context(), added.rdb))
	})
	// From Redis 7, this leaves the host out of redirections.
	_ = c.shards[0].rdb.ConfigSet(t.Context(), "cluster-preferred-endpoint-type", "unknown-endpoint").Err()
	key := keyOn(0, "k")
	holder := locktest.Take(t, c.client(Config{}, 2*shortTTL).Mutex(key))

	c.Primaries[1].Freeze(t)
	c.Primaries[2].Freeze(t)
	beginMigration(c.shards[0], added, key).move("lock:" + key)
	for range 4 {
		locktest.AwaitRenewal(t, holder)
	}
}

func TestTrafficNeverOverlapsWhileItsSlotsMove(t *testing.T) {
	t.Parallel()
	c := newClusterRig(t, 4*time.Second)
	keys := []string{keyOn(0, "k"), keyOn(1, "k"), keyOn(2, "k")}
	var lockers []*dlock.Locker
	for range 3 {
		client := c.client(Config{}, longTTL) // so nothing may be left behind
		lockers = append(lockers, client.Mutex(keys[0]), client.Mutex(keys[1]), client.Multi(keys))
	}
	traffic := locktest.StartTraffic(t, lockers...)
	for shard, key := range keys {
		traffic.AwaitProgress()
		m := beginMigration(c.shards[shard], c.shards[(shard+1)%3], key)
		m.move("lock:" + key)
		time.Sleep(100 * time.Millisecond)
		m.finish()
	}
	traffic.AwaitProgress()

	traffic.Stop()
	for _, shard := range c.shards {
		testenv.Await(t, "only counters are left", func() bool { return len(shard.rdb.Keys(t.Context(), "*lock:k*").Val()) == 0 })
	}
}

func TestLocksOutlastTheDeathOfAClusterPrimary(t *testing.T) {
	t.Parallel()
	c := newClusterRig(t, 2*time.Second)
	key, promoted := keyOn(0, "held"), rigOn(t, c.Replicas[0])
	holder := locktest.Take(t, c.client(Config{}, failoverTTL).Mutex(key))
	waiter := c.shards[0].enqueue(key, c.client(Config{}, longTTL).Mutex(key))
	var lockers []*dlock.Locker
	for range 2 {
		client := c.client(Config{Replicas: 1}, 3*shortTTL)
		lockers = append(lockers, client.Mutex(keyOn(0, "k")), client.Multi([]string{keyOn(0, "k"), keyOn(1, "k")}))
	}
	traffic := locktest.StartTraffic(t, lockers...)
	traffic.AwaitProgress() // so the replica has the holder and the waiter too

	c.Primaries[0].Kill()
	promoted.awaitWaitersOnceItServes(key, 1)
	c.Primaries[0].Restart(t) // as a replica, without which the traffic must wait
	traffic.AwaitProgress()
	traffic.Stop()

	locktest.AwaitRenewal(t, holder)
	promoted.awaitQuiet()
	waiter.WantWaiting(t)
	testenv.OK(t, holder.Unlock())
	locktest.WantAfter(t, waiter.Lease(t), holder)
}

func (r *rig) awaitWaitersOnceItServes(key string, n int64) {
	r.Helper()
	testenv.Await(r, "the replica is promoted", func() bool { return r.rdb.ZCount(r.Context(), queueOf("lock:"+key), "(0", "+inf").Val() == n })
}

func TestSilentClusterNodeHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	c := newClusterRig(t, time.Minute)
	client := c.client(Config{}, shortTTL)
	lease := locktest.Take(t, client.Mutex(keyOn(1, "held")))
	c.Primaries[0].Freeze(t)

	for range 3 {
		stuck := locktest.Wait(t.Context(), client.Mutex(keyOn(0, "k"), dlock.WithWaitTimeout(shortTTL)))
		locktest.WantFree(t, client.Mutex(keyOn(2, "k")))
		testenv.Is(t, stuck.Err(t), dlock.ErrUnavailable)
	}
	testenv.OK(t, lease.Unlock())
}

func TestClosedClusterClientFailsAtOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, "--cluster-enabled", "yes")
	testenv.OK(t, r.rdb.ClusterAddSlotsRange(t.Context(), 0, protocol.Slots-1).Err())
	rdb := redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{r.server.Addr}})
	mutex := r.clientOn(rdb, Config{}, longTTL).Mutex("k")
	testenv.OK(t, locktest.Wait(t.Context(), mutex).Lease(t).Unlock()) // once the Cluster is up

	testenv.OK(t, rdb.Close())
	testenv.Is(t, locktest.Wait(t.Context(), mutex).Err(t), dlock.ErrUnavailable, redis.ErrClosed)
}

func TestClusterThatIsDownIsUnavailable(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	rdb := redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{r.server.Addr}})
	defer rdb.Close()
	mutex := r.clientOn(rdb, Config{}, longTTL).Mutex("k")

	err := locktest.Wait(t.Context(), mutex).Err(t) // it is no Cluster, and waiting will not make it one
	testenv.Is(t, err, dlock.ErrUnavailable)
	testenv.Contains(t, err.Error(), "cluster support disabled")

	r.server.Kill()
	_, err = mutex.TryLock(t.Context())
	testenv.Is(t, err, dlock.ErrUnavailable)
	testenv.IsNot(t, err, dlock.ErrBusy)
}

// Not parallel: it changes how often routers sweep.
func TestNodeThatHasLeftTheClusterIsDropped(t *testing.T) {
	defer func(usual time.Duration) { cluster.SweepEvery = usual }(cluster.SweepEvery)
	cluster.SweepEvery = 20 * time.Millisecond
	old, replacement := redistest.Start(t), redistest.Start(t)
	var primary atomic.Pointer[redistest.Server]
	primary.Store(old)
	rdb := redis.NewClusterClient(&redis.ClusterOptions{ClusterSlots: func(context.Context) ([]redis.ClusterSlot, error) {
		return []redis.ClusterSlot{{End: protocol.Slots - 1, Nodes: []redis.ClusterNode{{Addr: primary.Load().Addr}}}}, nil
	}})
	defer rdb.Close()
	b := rigOn(t, old).backend(rdb, Config{})
	mutex := locktest.NewClient(t, b, dlock.Config{}).Mutex("k")
	locktest.WantFree(t, mutex)
	before := b.PoolStats()

	primary.Store(replacement)
	testenv.Await(t, "the old node's connections no longer count", func() bool { return b.PoolStats().Idle == 0 })
	testenv.Equal(t, "the totals have not fallen", before.Idle > 0 && b.PoolStats().Hits >= before.Hits, true)
	locktest.WantFree(t, mutex)
}
