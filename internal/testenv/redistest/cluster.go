package redistest

import (
	"context"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock/internal/testenv"
)

const (
	shards = 3
	slots  = 16384
)

// A Cluster is three primaries, each with a replica and a third of the slots.
type Cluster struct {
	Primaries, Replicas []*Server // as they start
}

// StartCluster runs a Cluster for the length of the test. A node that is silent
// for nodeTimeout is failed over.
func StartCluster(t testing.TB, nodeTimeout time.Duration) *Cluster {
	t.Helper()
	testenv.Require(t, Program)
	c, err := LaunchCluster(t.Context(), testenv.NetworkOf(t), t.TempDir(), nodeTimeout)
	testenv.OK(t, err)
	t.Cleanup(c.Close)
	for _, primary := range c.Primaries {
		awaitAck(t, primary.Client(t), "flushall") // it needs no slot
	}
	return c
}

// LaunchCluster runs a Cluster under dir until it is closed. network may be nil.
func LaunchCluster(ctx context.Context, network *testenv.Network, dir string, nodeTimeout time.Duration) (*Cluster, error) {
	c := &Cluster{}
	var nodes []*redis.Client
	for i := range 2 * shards {
		home, err := os.MkdirTemp(dir, "node")
		var s *Server
		if err == nil {
			s, err = launchIn(network, home, "--cluster-enabled", "yes", "--cluster-node-timeout", strconv.FormatInt(nodeTimeout.Milliseconds(), 10))
		}
		if err != nil {
			c.Close()
			return nil, err
		}
		if i < shards {
			c.Primaries = append(c.Primaries, s)
		} else {
			c.Replicas = append(c.Replicas, s)
		}
		rdb := redis.NewClient(&redis.Options{Addr: s.Addr})
		defer rdb.Close()
		nodes = append(nodes, rdb)
	}
	if err := c.form(ctx, nodes); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Cluster) form(ctx context.Context, nodes []*redis.Client) (err error) {
	for i, node := range nodes {
		err = errors.Join(err, node.Do(ctx, "cluster", "set-config-epoch", i+1).Err())
		if i < shards {
			err = errors.Join(err, node.ClusterAddSlotsRange(ctx, i*slots/shards, (i+1)*slots/shards-1).Err())
		}
	}
	for i, node := range nodes {
		for _, other := range c.servers()[:i] {
			err = errors.Join(err, node.ClusterMeet(ctx, "127.0.0.1", strconv.Itoa(other.port.Number)).Err())
		}
	}
	if err != nil {
		return err
	}
	for i, replica := range nodes[shards:] {
		if !testenv.Eventually(func() bool { return replica.ClusterReplicate(ctx, NodeID(ctx, nodes[i])).Err() == nil }) {
			return errors.New("the Cluster's nodes did not meet")
		}
	}
	for _, node := range nodes {
		if !testenv.Eventually(func() bool {
			return strings.Contains(node.ClusterInfo(ctx).Val(), "cluster_state:ok") && strings.Count(node.ClusterNodes(ctx).Val(), "slave ") == shards
		}) {
			return errors.New("the Cluster did not form")
		}
	}
	return nil
}

// NodeID returns a Cluster node's id.
func NodeID(ctx context.Context, node *redis.Client) string {
	id, _ := node.Do(ctx, "cluster", "myid").Text() // an empty one fails whatever uses it
	return id
}

func (c *Cluster) servers() []*Server {
	return slices.Concat(c.Primaries, c.Replicas)
}

// Addrs returns the addresses of the first primaries.
func (c *Cluster) Addrs() (addrs []string) {
	for _, s := range c.Primaries {
		addrs = append(addrs, s.Addr)
	}
	return addrs
}

// URL returns the backend URL.
func (c *Cluster) URL() string { return "redis+cluster://" + strings.Join(c.Addrs(), ",") }

// Client returns a client of the Cluster, for the length of the test.
func (c *Cluster) Client(t testing.TB) *redis.ClusterClient {
	return closeLater(t, redis.NewClusterClient(&redis.ClusterOptions{Addrs: c.Addrs()}))
}

// Close stops every node.
func (c *Cluster) Close() {
	for _, s := range c.servers() {
		s.Close()
	}
}
