package redistest

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock/internal/testenv"
)

// StartReplica returns a server that acknowledges the writes of primary. It
// reaches that at addr, which may be a proxy's.
func StartReplica(t testing.TB, primary *Server, addr string) *Server {
	t.Helper()
	host, port, _ := net.SplitHostPort(addr)
	replica := Start(t, "--replicaof", host, port)
	rdb := replica.Client(t)
	testenv.Await(t, "the replica is in step", func() bool { return isInStep(t, rdb) })
	awaitAck(t, primary.Client(t), "publish", "nobody", "")
	return replica
}

func isInStep(t testing.TB, replica *redis.Client) bool {
	return replica.InfoMap(t.Context(), "replication").Item("Replication", "master_link_status") == "up"
}

// awaitAck returns once a replica of primary has acknowledged write. After a
// first sync, the primary sends none for up to a second.
func awaitAck(t testing.TB, primary *redis.Client, write ...any) {
	t.Helper()
	testenv.Await(t, "a replica acknowledges", func() bool {
		pipe := primary.Pipeline()
		pipe.Do(t.Context(), write...)
		acks := pipe.Do(t.Context(), "wait", 1, 100)
		_, _ = pipe.Exec(t.Context()) // acks has the error
		count, _ := acks.Int()
		return count > 0
	})
}

// MasterName is the name under which a Sentinel knows its primary.
const MasterName = "locks"

// A Sentinel is a primary and its replica, and a sentinel that fails over
// between them.
type Sentinel struct {
	Addr             string
	Primary, Replica *Server // as they start
}

// StartSentinel returns once a failover could succeed. downAfter is how
// long the primary may be silent.
func StartSentinel(t testing.TB, downAfter time.Duration) *Sentinel {
	t.Helper()
	s := &Sentinel{Primary: Start(t)}
	s.Replica = StartReplica(t, s.Primary, s.Primary.Addr)

	sentinel, err := LaunchSentinel(testenv.NetworkOf(t), t.TempDir(), s.Primary.Addr, downAfter)
	testenv.OK(t, err)
	t.Cleanup(sentinel.Close)
	s.Addr = sentinel.Addr

	control := s.Control(t)
	testenv.Await(t, "the sentinel has heard from the replica", func() bool {
		replicas := control.Replicas(t.Context(), MasterName).Val()
		return len(replicas) == 1 && replicas[0]["master-link-status"] == "ok" && replicas[0]["flags"] == "slave"
	})
	return s
}

// LaunchSentinel runs a sentinel in dir until it is closed. The server at primary must have a replica. network may be nil.
func LaunchSentinel(network *testenv.Network, dir, primary string, downAfter time.Duration) (*Server, error) {
	conf := filepath.Join(dir, "sentinel.conf")
	err := os.WriteFile(conf, fmt.Appendf(nil, "sentinel monitor %[1]s %[2]s 1\n"+
		"sentinel down-after-milliseconds %[1]s %[3]d\nsentinel failover-timeout %[1]s 4000\n",
		MasterName, strings.Replace(primary, ":", " ", 1), downAfter.Milliseconds()), 0o600)
	if err != nil {
		return nil, err
	}
	return launch(network, Program, dir, "+slave", []string{conf, "--sentinel"}, nil)
}

// AwaitFailover returns once the sentinel names the replica as the primary.
func (s *Sentinel) AwaitFailover(t testing.TB) {
	t.Helper()
	control := s.Control(t)
	testenv.Await(t, "the replica is promoted", func() bool {
		return strings.Join(control.GetMasterAddrByName(t.Context(), MasterName).Val(), ":") == s.Replica.Addr
	})
}

// URL returns the backend URL.
func (s *Sentinel) URL() string { return "redis+sentinel://" + s.Addr + "?master_name=" + MasterName }

// Client returns a client of whichever server is the primary.
func (s *Sentinel) Client(t testing.TB) *redis.Client {
	return closeLater(t, redis.NewFailoverClient(&redis.FailoverOptions{MasterName: MasterName, SentinelAddrs: []string{s.Addr}}))
}

// Control returns a client of the sentinel itself.
func (s *Sentinel) Control(t testing.TB) *redis.SentinelClient {
	return closeLater(t, redis.NewSentinelClient(&redis.Options{Addr: s.Addr}))
}
