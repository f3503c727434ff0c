package main

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
)

// elsewhere returns a lab like l, for other servers and libraries.
func (l *lab) elsewhere(servers []*redis.Client, libraries ...library) *lab {
	moved := *l
	moved.servers, moved.libraries = servers, libraries
	return &moved
}

func (l *lab) onCluster(ctx context.Context, s *serverSet) error {
	addrs := s.cluster(ctx)
	return l.againstRedsync(ctx, s, "100 goroutines on distinct keys, on a Cluster", "redis+cluster", addrs, 1.5, func() (*client, error) {
		return redsyncOn(redis.NewClusterClient(&redis.ClusterOptions{Addrs: addrs})), nil
	})
}

func (l *lab) onRedlock(ctx context.Context, s *serverSet) error {
	addrs := s.servers(3)
	return l.againstRedsync(ctx, s, "100 goroutines on distinct keys, on a Redlock of three", "redlock", addrs, 2, func() (*client, error) {
		return connectRedsync(addrs...), nil
	})
}

func (l *lab) againstRedsync(ctx context.Context, s *serverSet, title, scheme string, addrs []string, target float64, redsync func() (*client, error)) error {
	if s.err != nil {
		return s.err
	}
	ours := dlockAt(ctx, "dlock", scheme+"://"+strings.Join(addrs, ","))
	c, err := l.elsewhere(s.watch(addrs), l.contestants(ours, library{"redsync", redsync})...).uncontended(ctx, title, 100)
	if c.hasPeers() {
		wantAtLeast("cycles/s against redsync", c[0][0]/c[1][0], target)
	}
	return err
}

func (l *lab) silentMinority(ctx context.Context, s *serverSet) error {
	live, silent := s.servers(5), []string{s.silentServer(), s.silentServer()}
	if s.err != nil {
		return s.err
	}
	var redlocks []library
	for n := range 3 {
		hosts := slices.Concat(silent[:n], live[n:])
		redlocks = append(redlocks, dlockAt(ctx, strconv.Itoa(n)+" silent", "redlock://"+strings.Join(hosts, ",")))
	}
	columns := []column{{"µs/cycle", 0}}
	c, err := l.elsewhere(s.watch(live), redlocks...).compare(ctx, "One goroutine, on a Redlock of five", columns, 1, func(clients []*client) (figures, error) {
		rate, err := l.cycleRate(ctx, clients[0], 1)
		return figures{1e6 / rate}, err
	})
	if err == nil {
		wantAtMost("latency with a silent minority, against none", max(c[1][0], c[2][0])/c[0][0], 2)
	}
	return err
}

func (l *lab) everyBackend(ctx context.Context, s *serverSet) error {
	sentinel, cluster := s.sentinel(), "redis+cluster://"+strings.Join(s.cluster(ctx), ",")
	backends := l.elsewhere(nil,
		dlockAt(ctx, "memory", "mem://"),
		dlockAt(ctx, "one Redis", "redis://"+l.addr),
		dlockAt(ctx, "one Redis, restart_grace", "redis://"+l.addr+"?restart_grace=10s"),
		dlockAt(ctx, "Sentinel", sentinel),
		dlockAt(ctx, "Sentinel, replicas=1", sentinel+"&replicas=1"),
		dlockAt(ctx, "Cluster", cluster),
		dlockAt(ctx, "Cluster, replicas=1", cluster+"?replicas=1"),
		dlockAt(ctx, "Redlock of three", "redlock://"+strings.Join(s.servers(3), ",")),
		dlockAt(ctx, "ZooKeeper", s.zooKeeper()))
	if s.err != nil {
		return s.err
	}
	columns := []column{{"cycles/s, 100 goroutines", 0}, {"µs/cycle, one", 0}}
	_, err := backends.compare(ctx, "dlock on each backend, on distinct keys", columns, 1, func(clients []*client) (figures, error) {
		many, err := l.cycleRate(ctx, clients[0], 100)
		if err != nil {
			return nil, err
		}
		one, err := l.cycleRate(ctx, clients[0], 1)
		return figures{many, 1e6 / one}, err
	})
	return err
}
