//go:build unix

package chaos

import (
	"errors"
	"fmt"
	"io"
	"log"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/go-dlock/dlock/chaos/history"
	"github.com/go-dlock/dlock/chaos/plan"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/zktest"
)

func startZooKeeper(t testing.TB) *store {
	ensemble := zktest.StartEnsemble(t, 3)
	s := &store{Store: plan.Store{Kind: plan.ZooKeeper}, t: t}
	var hosts []*testenv.Host
	for _, server := range ensemble {
		s.Addrs, hosts = append(s.Addrs, server.Addr), append(hosts, server.Host)
	}
	inMode := func(mode string) []*zktest.Server {
		return slices.DeleteFunc(slices.Clone(ensemble), func(server *zktest.Server) bool { return !strings.Contains(server.Ask("srvr"), "Mode: "+mode) })
	}
	crash := func(name, mode string, keepData bool) fault {
		return ofStore(name, history.Outage, func(r *run) func() {
			server := pick(r, inMode(mode))
			server.Kill()
			return func() { server.Restart(t, keepData) }
		})
	}
	s.servers = s.Addrs
	s.isHealthy = func() bool { return len(inMode("leader")) == 1 && len(inMode("follower")) == len(ensemble)-1 }
	s.leftovers = func() []string { return nodesLeft(t, s) }
	s.faults = []fault{
		crash("failover from a crashed leader", "leader", true),
		crash("empty restart of a follower", "follower", false),
		ofStore("frozen leader", history.Outage, func(r *run) func() { return pick(r, inMode("leader")).Freeze(t) }),
		ofStore("frozen follower", history.Outage, func(r *run) func() { return pick(r, inMode("follower")).Freeze(t) }),
		ofStore("a follower that only clients reach", history.Outage, func(r *run) func() { return pick(r, inMode("follower")).Host.Isolate() }),
		ofStore("failover from a leader that only clients reach", history.Outage, func(r *run) func() {
			old := pick(r, inMode("leader"))
			heal := old.Host.Isolate()
			return func() {
				testenv.Await(r, "another leads", func() bool {
					return slices.ContainsFunc(inMode("leader"), func(leader *zktest.Server) bool { return leader != old })
				})
				heal()
			}
		}),
	}
	return s.withClocks(history.Harmless, hosts...) // it times sessions by the monotonic clock
}

// nodesLeft excuses empty containers after a step back, since ZooKeeper times their sweep by the wall clock.
func nodesLeft(t testing.TB, s *store) (left []string) {
	conn, _, err := zk.Connect(s.Addrs, 10*time.Second, zk.WithLogger(log.New(io.Discard, "", 0)))
	testenv.OK(t, err)
	defer conn.Close()
	locks, _, err := conn.Children("/dlock")
	if !errors.Is(err, zk.ErrNoNode) {
		testenv.OK(t, err)
	}
	for _, lock := range locks {
		exists, stat, err := conn.Exists("/dlock/" + lock)
		testenv.OK(t, err)
		if exists && (!s.steppedBack || stat.NumChildren > 0) {
			left = append(left, fmt.Sprintf("%s, with %d claims after %d changes", lock, stat.NumChildren, stat.Cversion))
		}
	}
	return left
}
