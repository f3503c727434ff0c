package plan

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"net"
	"strings"

	_ "github.com/go-sql-driver/mysql" // the drivers
	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/dlockredis"
	"github.com/go-dlock/dlock/driver/dlocksql"
	"github.com/go-dlock/dlock/driver/dlockurl"
	"github.com/go-dlock/dlock/driver/dlockzk"
)

// A Connection is one process's to the store.
type Connection struct {
	Backend driver.Backend
	Redis   []redis.UniversalClient
	DB      *sql.DB // if that is the store
}

// HangUp is for after the backend has been closed.
func (c Connection) HangUp() {
	for _, client := range c.Redis {
		_ = client.Close()
	}
	if c.DB != nil {
		_ = c.DB.Close()
	}
}

// Open reaches each server through its entry in proxies, if that has one.
func (s Store) Open(proxies map[string]string) (c Connection, err error) {
	if s.Kind == SQL {
		c.DB, _, err = dlockurl.OpenSQL(strings.Replace(s.URL, s.Addrs[0], cmp.Or(proxies[s.Addrs[0]], s.Addrs[0]), 1))
		if err == nil {
			c.Backend, err = dlocksql.New(c.DB, nil)
		}
		return c, err
	}
	if s.Kind == ZooKeeper {
		var servers []string
		for _, addr := range s.Addrs {
			servers = append(servers, cmp.Or(proxies[addr], addr))
		}
		c.Backend, err = dlockzk.New(servers, nil)
		return c, err
	}

	// Sentinel and Cluster give out the servers' own addresses, so the detour is made here.
	dial := func(ctx context.Context, network, addr string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, cmp.Or(proxies[addr], addr))
	}
	switch s.Kind {
	case Sentinel:
		c.Redis = append(c.Redis, redis.NewFailoverClient(&redis.FailoverOptions{MasterName: MasterName, SentinelAddrs: s.Addrs, Dialer: dial}))
	case Cluster:
		c.Redis = append(c.Redis, redis.NewClusterClient(&redis.ClusterOptions{Addrs: s.Addrs, Dialer: dial}))
	case Redis, Redlock:
		for _, addr := range s.Addrs {
			c.Redis = append(c.Redis, redis.NewClient(&redis.Options{Addr: addr, Dialer: dial}))
		}
	default:
		return c, fmt.Errorf("no store is of the kind %q", s.Kind)
	}
	cfg := &dlockredis.Config{Replicas: s.Replicas, RestartGrace: s.RestartGrace}
	if s.Kind == Redlock {
		c.Backend, err = dlockredis.NewRedlock(c.Redis, cfg)
	} else {
		c.Backend, err = dlockredis.New(c.Redis[0], cfg)
	}
	return c, err
}
