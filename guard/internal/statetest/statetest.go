// Package statetest runs a guard's tests on each place where it can keep its records.
package statetest

import (
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/fakeclock"
	"github.com/go-dlock/dlock/internal/testenv/redistest"
)

// A Suite is tests by name. Each gets a nil client in memory, where the clock is
// fake. They share their servers, so each uses its name as a namespace.
type Suite map[string]func(t *testing.T, rdb redis.UniversalClient)

// Run runs every test in memory, on one Redis, on a Cluster and behind an awkward proxy.
func (s Suite) Run(t *testing.T) {
	t.Parallel()
	t.Run("memory", func(t *testing.T) {
		for name, test := range s {
			t.Run(name, func(t *testing.T) { fakeclock.Test(t, func(t *testing.T) { test(t, nil) }) })
		}
	})
	t.Run("Redis", func(t *testing.T) { s.runOn(t, redistest.Start(t).Client(t)) })
	t.Run("Cluster", func(t *testing.T) { s.runOn(t, redistest.StartCluster(t, time.Minute).Client(t)) })
	t.Run("proxy", func(t *testing.T) {
		front, _ := redistest.StartAwkward(t)
		s.runOn(t, redistest.Connect(t, &redis.Options{Addr: front.Addr}))
	})
}

func (s Suite) runOn(t *testing.T, rdb redis.UniversalClient) {
	for name, test := range s {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, rdb)
		})
	}
}

// A Link is a Redis server that can be reached directly, or through a fault proxy.
type Link struct {
	*testenv.Proxy
	Direct, Proxied *redis.Client
}

// NewLink starts a Link for the length of a parallel test.
func NewLink(t *testing.T) Link {
	t.Parallel()
	server := redistest.Start(t)
	proxy := testenv.NewProxy(t, server.Addr)
	return Link{proxy, server.Client(t), redistest.Connect(t, &redis.Options{Addr: proxy.Addr})}
}

// Keys returns the names of all that the server holds.
func (l Link) Keys(t *testing.T) []string {
	keys, err := l.Direct.Keys(t.Context(), "*").Result()
	testenv.OK(t, err)
	return keys
}
