package plan

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"strings"

	_ "github.com/go-sql-driver/mysql" // the drivers
	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/dlockredis"
	"github.com/go-dlock/dlock/driver/dlockurl"
	"github.com/go-dlock/dlock/driver/dlockzk"
)

// Open returns a backend on the store, and a function that closes its connections.
// It reaches each server through its entry in proxies, if that has one.
func (s Store) Open(proxies map[string]string) (backend driver.Backend, hangUp func(), err error) {
	if s.Kind == SQL {
		backend, err = dlockurl.Open(context.Background(), strings.Replace(s.URL, s.Addrs[0], cmp.Or(proxies[s.Addrs[0]], s.Addrs[0]), 1))
		return backend, func() {}, err
	}
	if s.Kind == ZooKeeper {
		var servers []string
		for _, addr := range s.Addrs {
			servers = append(servers, cmp.Or(proxies[addr], addr))
		}
		backend, err = dlockzk.New(servers, nil)
		return backend, func() {}, err
	}

	// Sentinel and Cluster give out the servers' own addresses, so the detour is made here.
	dial := func(ctx context.Context, network, addr string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, cmp.Or(proxies[addr], addr))
	}
	var clients []redis.UniversalClient
	switch s.Kind {
	case Sentinel:
		clients = append(clients, redis.NewFailoverClient(&redis.FailoverOptions{MasterName: MasterName, SentinelAddrs: s.Addrs, Dialer: dial}))
	case Cluster:
		clients = append(clients, redis.NewClusterClient(&redis.ClusterOptions{Addrs: s.Addrs, Dialer: dial}))
	case Redis, Redlock:
		for _, addr := range s.Addrs {
			clients = append(clients, redis.NewClient(&redis.Options{Addr: addr, Dialer: dial}))
		}
	default:
		return nil, nil, fmt.Errorf("no store is of the kind %q", s.Kind)
	}
	hangUp = func() {
		for _, client := range clients {
			_ = client.Close()
		}
	}
	cfg := &dlockredis.Config{Replicas: s.Replicas, RestartGrace: s.RestartGrace}
	if s.Kind == Redlock {
		backend, err = dlockredis.NewRedlock(clients, cfg)
	} else {
		backend, err = dlockredis.New(clients[0], cfg)
	}
	return backend, hangUp, err
}
