// Package dlockredis keeps locks on a Redis server, through go-redis.
//
// Waiters queue on the server, and a release hands the lock straight to the
// next one. Concurrent operations share script calls. The backend sets its own
// deadlines and does its own retries, whatever the go-redis client's options.
//
// A lock is only as durable as the server's memory: run Redis with
// maxmemory-policy noeviction, and fence writes that must survive a restart or
// a failover.
package dlockredis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock/driver"
)

// A Backend is a store of locks on one Redis server. It serves one client.
type Backend struct {
	server  *server
	records *recorder
	inbox   *inbox
	prefix  string

	// Renewals and polls come in bursts. A lane of their own keeps them from
	// delaying a hand-over, and a flood of acquisitions from delaying them.
	urgent, upkeep *lane

	firstUse sync.Once
	life     context.Context // ends on Close
	stop     context.CancelFunc
}

// Config holds a Backend's settings. Clients exclude each other only if they
// agree on the prefix.
type Config struct {
	// Prefix goes before each lock's key to make its Redis key. The default is
	// "lock:". It must not overlap "dlock:", which begins the backend's own keys.
	Prefix string

	// NoPrefix makes each lock's Redis key the lock's key itself.
	NoPrefix bool
}

// New returns a backend on rdb, without any I/O. A nil cfg means the defaults.
// Closing the backend leaves rdb open. Add go-redis hooks before calling New.
//
// A Cluster or Ring client is [errors.ErrUnsupported].
func New(rdb redis.UniversalClient, cfg *Config) (*Backend, error) {
	prefix, err := cmp.Or(cfg, &Config{}).prefix()
	if err != nil {
		return nil, err
	}
	client, ok := rdb.(*redis.Client)
	switch {
	case rdb == nil || (ok && client == nil):
		return nil, fmt.Errorf("dlockredis: %w: the Redis client is nil", driver.ErrInvalid)
	case !ok:
		return nil, fmt.Errorf("dlockredis: %w: a %T is not a client of one server", errors.ErrUnsupported, rdb)
	}

	b := &Backend{records: newRecorder(), prefix: prefix}
	b.life, b.stop = context.WithCancel(context.Background())
	b.server = &server{rdb: client.WithTimeout(callTimeout)}
	b.inbox = newInbox(b.life, b.server.rdb, channelPrefix+b.records.client)
	b.urgent = newLane(b.life, b.server.run)
	b.upkeep = newLane(b.life, b.server.run)
	return b, nil
}

func (cfg *Config) prefix() (string, error) {
	if cfg.NoPrefix {
		if cfg.Prefix != "" {
			return "", fmt.Errorf("dlockredis: %w: Prefix and NoPrefix are both set", driver.ErrInvalid)
		}
		return "", nil
	}
	prefix := cmp.Or(cfg.Prefix, "lock:")
	if strings.HasPrefix(prefix, ownPrefix) || strings.HasPrefix(ownPrefix, prefix) {
		return "", fmt.Errorf("dlockredis: %w: the prefix %q overlaps the reserved %q", driver.ErrInvalid, prefix, ownPrefix)
	}
	return prefix, nil
}

// Claim implements [driver.Backend].
func (b *Backend) Claim(req driver.Request) (driver.Claim, error) {
	if b.life.Err() != nil {
		return nil, driver.ErrClosed
	}
	return newClaim(b, req), nil
}

// Close ends the backend's subscription and goroutines. It releases nothing.
func (b *Backend) Close() error {
	b.stop()
	return nil
}

// checkEviction warns, once, if the server may evict a held lock.
func (b *Backend) checkEviction(log *slog.Logger) {
	b.firstUse.Do(func() {
		go func() {
			ctx, cancel := context.WithTimeout(b.life, callTimeout)
			defer cancel()
			// Many managed servers refuse INFO; then there is nothing to say.
			policy := b.server.rdb.InfoMap(ctx, "memory").Item("Memory", "maxmemory_policy")
			if policy != "" && policy != "noeviction" {
				log.Warn("dlock: Redis may evict a held lock when memory is short; set maxmemory-policy to noeviction",
					"maxmemory-policy", policy)
			}
		}()
	})
}
