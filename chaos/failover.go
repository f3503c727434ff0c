//go:build unix

package chaos

import (
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-dlock/dlock/chaos/history"
	"github.com/go-dlock/dlock/chaos/plan"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/redistest"
)

// downAfter is how long a primary may be silent before it is replaced.
const downAfter = time.Second

// A shard is a primary and its replica, which swap places in a failover.
type shard []node

func (s shard) roles() (primary, replica node) {
	if s[0].isPrimary() {
		return s[0], s[1]
	}
	return s[1], s[0]
}

func (s shard) isInStep() bool {
	primary, replica := s.roles()
	if !primary.isPrimary() || replica.info("Replication", "master_link_status") != "up" {
		return false
	}
	// After a first sync, acknowledgements take up to a second to start.
	return strings.Contains(primary.info("Replication", "slave0"), "state=online") &&
		!strings.Contains(primary.info("Replication", "slave0"), "offset=0,")
}

// replicatedFaults keep a failed primary down until it has been replaced, as docs/backends.md asks.
// The guards wait for no replica, so a failover can lose their latest records.
func replicatedFaults(shards []shard, rejoin func(old, promoted node)) []fault {
	failover := func(name string, fail func(node) (mend func())) fault {
		return ofStore(name, history.LosesRecords, func(r *run) func() {
			primary, replica := pick(r, shards).roles()
			mend := fail(primary)
			return func() {
				testenv.Await(r, "the replica is promoted", replica.isPrimary)
				mend()
				rejoin(primary, replica)
			}
		})
	}
	return []fault{
		failover("failover from a crashed primary", node.crash),
		failover("failover from a frozen primary", func(n node) func() { return n.Freeze(n.t) }),
		failover("failover from a primary that only clients reach", func(n node) func() { return n.Host.Isolate() }),
		ofStore("a replica that only clients reach", history.Outage, func(r *run) func() {
			_, replica := pick(r, shards).roles()
			return replica.Host.Isolate()
		}),
		ofStore("empty restart of a replica", history.Outage, func(r *run) func() {
			primary, replica := pick(r, shards).roles()
			restart := replica.crash()
			return func() {
				restart()
				rejoin(replica, primary)
			}
		}),
	}
}

func newReplicatedStore(t testing.TB, kind plan.Kind, addrs []string, shards []shard, agrees func() bool) *store {
	s := newRedisStore(t, plan.Store{Kind: kind, Addrs: addrs, Replicas: 1, RestartGrace: plan.TTL}, slices.Concat(shards...))
	s.primaries = func() (addrs string) {
		for _, shard := range shards {
			primary, _ := shard.roles()
			addrs += primary.Addr + " "
		}
		return addrs
	}
	areUp := s.isHealthy
	s.isHealthy = func() bool {
		return areUp() && !slices.ContainsFunc(shards, func(s shard) bool { return !s.isInStep() }) && agrees()
	}
	return s
}

func startSentinel(t testing.TB) *store {
	sentinel := redistest.StartSentinel(t, downAfter)
	pair, control := shard(nodesOf(t, sentinel.Primary, sentinel.Replica)), sentinel.Control(t)
	s := newReplicatedStore(t, plan.Sentinel, []string{sentinel.Addr}, []shard{pair}, func() bool {
		primary, _ := pair.roles()
		return strings.Join(control.GetMasterAddrByName(t.Context(), plan.MasterName).Val(), ":") == primary.Addr
	})
	s.servers = append(s.servers, sentinel.Addr)
	s.faults = append(s.faults, replicatedFaults([]shard{pair}, func(old, promoted node) {
		host, port, _ := net.SplitHostPort(promoted.Addr)
		testenv.Await(t, "it follows the primary", func() bool { // the sentinel would see to it, but only after several seconds
			return old.rdb.Do(t.Context(), "replicaof", host, port).Err() == nil
		})
	})...)
	for i, f := range s.faults { // the sentinel promotes only a replica that it has heard from
		s.faults[i].inject = func(r *run, w *worker) func() {
			testenv.Await(t, "the sentinel knows the replica", func() bool {
				replicas := control.Replicas(t.Context(), plan.MasterName).Val()
				return len(replicas) == 1 && replicas[0]["master-link-status"] == "ok" && replicas[0]["flags"] == "slave"
			})
			return f.inject(r, w)
		}
	}
	return s
}

func startCluster(t testing.TB) *store {
	cluster := redistest.StartCluster(t, downAfter)
	var shards []shard
	for i, primary := range cluster.Primaries {
		shards = append(shards, nodesOf(t, primary, cluster.Replicas[i]))
	}
	nodes := slices.Concat(shards...)
	s := newReplicatedStore(t, plan.Cluster, cluster.Addrs(), shards, func() bool {
		return !slices.ContainsFunc(nodes, func(n node) bool {
			known := n.rdb.ClusterNodes(t.Context()).Val()
			return !strings.Contains(n.rdb.ClusterInfo(t.Context()).Val(), "cluster_state:ok") || strings.Contains(known, "fail") || strings.Count(known, "slave ") != len(shards)
		})
	})
	// A node hardly pings peers whose last answers lie in its future, and so may never
	// learn that a failed one is back. It does ping on each new connection to their bus.
	s.afterStepBack = func() {
		for _, n := range nodes {
			n.Host.HangUp(int(netip.MustParseAddrPort(n.Addr).Port()) + 10000)
		}
	}
	s.faults = append(s.faults, replicatedFaults(shards, func(_, _ node) {})...)
	s.faults = append(s.faults, ofStore("move of a slot", history.Outage, func(r *run) func() {
		return beginMove(r, shards, "lock:"+pick(r, r.promises().Keys))
	}))
	return s
}

// beginMove leaves key's slot half moved, in the steps that redis-cli takes.
func beginMove(r *run, shards []shard, key string) (finish func()) {
	ctx := r.Context()
	var primaries []node
	for _, s := range shards {
		primary, _ := s.roles()
		primaries = append(primaries, primary)
	}
	slot := int(primaries[0].rdb.ClusterKeySlot(ctx, key).Val())
	owner := slices.IndexFunc(primaries, func(n node) bool { return n.rdb.Exists(ctx, key).Err() == nil })
	from, to := primaries[owner], primaries[(owner+1)%len(primaries)]
	to.do("cluster", "setslot", slot, "importing", redistest.NodeID(ctx, from.rdb))
	from.do("cluster", "setslot", slot, "migrating", redistest.NodeID(ctx, to.rdb))
	host, port, _ := net.SplitHostPort(to.Addr)
	move := func(most int) (moved int) {
		keys := from.rdb.ClusterGetKeysInSlot(ctx, slot, most).Val()
		for _, key := range keys {
			from.do("migrate", host, port, key, 0, testenv.Patience.Milliseconds())
		}
		return len(keys)
	}
	move(1)
	return func() {
		testenv.Await(r, "the slot is empty", func() bool { return move(100) == 0 })
		for _, n := range []node{to, from, primaries[(owner+2)%len(primaries)]} {
			n.do("cluster", "setslot", slot, "node", redistest.NodeID(ctx, to.rdb))
		}
	}
}
