// Package dlockredis keeps locks in Redis, through go-redis: on one server,
// under Sentinel, on a Cluster, or on a majority of independent servers.
//
// The address may be a proxy's. At first use a backend checks what stands behind
// it, and then either calls it in a way that is safe there, or fails with the cause.
//
// Waiters queue on the server, and a release hands the lock straight to the
// next one. Concurrent operations share calls. A backend sets its own deadlines
// and does its own retries, whatever the go-redis client's options.
//
// A lock is only as durable as the server's memory. Run Redis with
// maxmemory-policy noeviction, and see [Config] for restarts and failovers.
package dlockredis

import (
	"context"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/doctor"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/store"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/transport"
)

// A Backend is a store of locks on one primary or one Cluster. It serves one client.
type Backend struct{ store *store.Store }

// New returns a backend on rdb, without any I/O. A nil cfg means the defaults.
// Closing the backend leaves rdb open. Add go-redis hooks before calling New.
//
// rdb comes from [redis.NewClient], [redis.NewFailoverClient] or
// [redis.NewClusterClient]. A Ring is [errors.ErrUnsupported]: it moves keys to
// another server when one fails.
func New(rdb redis.UniversalClient, cfg *Config) (*Backend, error) {
	settings, err := cfg.settings()
	if err != nil {
		return nil, err
	}
	s, err := store.New(transport.NewBackend(settings), rdb, transport.Hooks{})
	if err != nil {
		return nil, err
	}
	return &Backend{s}, nil
}

// Claim implements [driver.Backend].
func (b *Backend) Claim(req driver.Request) (driver.Claim, error) { return b.store.Claim(req) }

// Close ends the backend's subscription and goroutines. It releases nothing.
func (b *Backend) Close() error { return b.store.Close() }

// Keys implements [driver.Inspector], by a SCAN of every primary.
func (b *Backend) Keys(ctx context.Context, prefix string) ([]string, error) {
	return b.store.Keys(ctx, prefix)
}

// Inspect implements [driver.Inspector].
func (b *Backend) Inspect(ctx context.Context, keys []string) ([]driver.LockInfo, error) {
	return b.store.Inspect(ctx, keys)
}

// ListsWaiters implements [driver.Inspector].
func (b *Backend) ListsWaiters() bool { return b.store.ListsWaiters() }

// Revoke implements [driver.Revoker].
func (b *Backend) Revoke(ctx context.Context, key, id string) error {
	return b.store.Revoke(ctx, key, id)
}

// ExtendTicket implements [driver.Ticketer].
func (b *Backend) ExtendTicket(ctx context.Context, t driver.Ticket) (driver.Grant, error) {
	return b.store.ExtendTicket(ctx, t)
}

// ReleaseTicket implements [driver.Ticketer].
func (b *Backend) ReleaseTicket(ctx context.Context, t driver.Ticket) error {
	return b.store.ReleaseTicket(ctx, t)
}

// Diagnose implements [driver.Diagnoser], for each primary.
func (b *Backend) Diagnose(ctx context.Context) []driver.Finding {
	return doctor.Diagnose(ctx, b.store)
}

// PoolStats implements [driver.Pooled]. On a Cluster it covers the primaries
// that the backend has used.
func (b *Backend) PoolStats() (total driver.PoolStats) {
	return b.store.Router.PoolStats()
}
