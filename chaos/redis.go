//go:build unix

package chaos

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock/chaos/history"
	"github.com/go-dlock/dlock/chaos/plan"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/redistest"
)

// A node is a Redis server, and the director's own connection to it.
type node struct {
	*redistest.Server
	t   testing.TB
	rdb *redis.Client
}

func nodesOf(t testing.TB, servers ...*redistest.Server) (nodes []node) {
	for _, s := range servers {
		nodes = append(nodes, node{s, t, redistest.Connect(t, &redis.Options{Addr: s.Addr, MaxRetries: -1, DialerRetries: 1, PoolSize: 1000})})
	}
	return nodes
}

func (n node) do(args ...any) { testenv.OK(n.t, n.rdb.Do(n.t.Context(), args...).Err()) }

func (n node) info(section, name string) string {
	return n.rdb.InfoMap(n.t.Context(), section).Item(section, name)
}

func (n node) isPrimary() bool { return n.info("Replication", "role") == "master" }

// hasBeenUpFor allows for uptime being in whole seconds, and for a clock that has stepped back.
func (n node) hasBeenUpFor(grace time.Duration) bool {
	seconds, err := strconv.Atoi(n.info("Server", "uptime_in_seconds"))
	return err == nil && (grace == 0 || time.Duration(seconds-1)*time.Second >= grace || time.Since(n.Started) > grace+2*time.Second)
}

func (n node) crash() (restart func()) {
	n.Kill()
	return func() { n.Restart(n.t) }
}

const fullStore, restartWithWrongClock = "full store", "empty restart with a clock an hour back"

func newRedisStore(t testing.TB, s plan.Store, nodes []node) *store {
	result := &store{Store: s, t: t}
	var hosts []*testenv.Host
	for _, n := range nodes {
		result.servers, hosts = append(result.servers, n.Addr), append(hosts, n.Host)
	}
	result.isHealthy = func() bool {
		return !slices.ContainsFunc(nodes, func(n node) bool { return !n.hasBeenUpFor(s.RestartGrace) })
	}
	result.leftovers = func() (left []string) {
		for _, n := range nodes {
			keys, err := n.rdb.Keys(t.Context(), "*").Result()
			testenv.OK(t, err)
			for _, key := range keys {
				isCounter := strings.HasSuffix(key, ":token") // one for each server or slot, which stays
				isRecord := strings.Contains(key, ":probe:") || strings.HasPrefix(key, "dlock:cron:") || strings.HasPrefix(key, "dlock:idempotency:")
				if !isCounter && (!isRecord || n.rdb.PTTL(t.Context(), key).Val() == -1) {
					left = append(left, fmt.Sprintf("%s on %s", key, n.Addr))
				}
			}
		}
		return left
	}
	result.faults = []fault{ofStore("SCRIPT FLUSH and CLIENT KILL", history.Outage, func(*run) func() {
		for _, n := range nodes {
			n.do("script", "flush")
			n.do("client", "kill", "type", "pubsub")
			n.do("client", "kill", "type", "normal")
		}
		return func() {}
	}), ofStore(fullStore, history.Harmless, func(*run) func() {
		limit := func(bytes int) {
			for _, n := range nodes {
				n.do("config", "set", "maxmemory", bytes)
			}
		}
		limit(1)
		return func() { limit(0) }
	})}
	return result.withClocks(history.EndsLeases, hosts...)
}

func startIndependent(t testing.TB, s plan.Store, count int) (*store, []node) {
	var nodes []node
	for range count {
		server := redistest.Start(t)
		nodes, s.Addrs = append(nodes, nodesOf(t, server)...), append(s.Addrs, server.Addr)
	}
	result := newRedisStore(t, s, nodes)
	result.faults = append(result.faults,
		ofStore("frozen server", history.Outage, func(r *run) func() { return pick(r, nodes).Freeze(t) }),
		ofStore("crash and empty restart", history.LosesRecords, func(r *run) func() { return pick(r, nodes).crash() }),
		ofStore("quick empty restarts of every server", history.LosesRecords, func(*run) func() {
			for _, n := range nodes {
				n.Restart(t)
			}
			return func() {}
		}))
	restartUnder := func(name string, by time.Duration) fault {
		return ofStore(name, history.LosesRecords, func(r *run) func() {
			n := pick(r, nodes)
			restart := n.crash()
			wrongClock(name, by, history.EndsLeases, func(*run) []*testenv.Host { return []*testenv.Host{n.Host} }).inject(r, nil)
			return restart
		})
	}
	result.clockFaults = append(result.clockFaults, restartUnder(restartWithWrongClock, -time.Hour), restartUnder("empty restart with a clock a day ahead", day))
	return result, nodes
}

func startRedis(t testing.TB) *store {
	s, _ := startIndependent(t, plan.Store{Kind: plan.Redis, RestartGrace: plan.TTL}, 1)
	return s
}

// startForgetfulRedis has no restart grace, so only the fence protects the counter.
func startForgetfulRedis(t testing.TB) *store {
	s, nodes := startIndependent(t, plan.Store{Kind: plan.Redis}, 1)
	s.forgets, s.faults = true, append(s.faults, ofStore("FLUSHALL", history.LosesRecords, func(*run) func() {
		nodes[0].do("flushall")
		return func() {}
	}))
	return s
}

// startShardingProxy routes by the first key, as Envoy and Codis do.
func startShardingProxy(t testing.TB) *store {
	s, nodes := startIndependent(t, plan.Store{Kind: plan.Redis, RestartGrace: plan.TTL}, 2)
	s.servers = []string{redistest.StartFront(t, []*redistest.Server{nodes[0].Server, nodes[1].Server}, redistest.ByFirstKey).Addr}
	s.Addrs = s.servers
	return s
}

func startRedlock(t testing.TB) *store {
	s, nodes := startIndependent(t, plan.Store{Kind: plan.Redlock, RestartGrace: plan.TTL}, 3)
	s.faults = append(s.faults, ofStore("frozen majority", history.Outage, func(r *run) func() {
		order := r.random.Perm(len(nodes))
		thawFirst, thawSecond := nodes[order[0]].Freeze(t), nodes[order[1]].Freeze(t)
		return func() {
			thawFirst()
			thawSecond()
		}
	}))
	return s
}
