package dlockredis

import (
	"context"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/doctor"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/redlock"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/transport"
)

// A Redlock is a store of locks on a majority of independent servers. It serves
// one client.
//
// The servers would disagree on an order, so it has no queue: waiters try again
// at random, and one can starve. A majority cannot enforce a limit, so a
// semaphore is [errors.ErrUnsupported]. One server that restarts empty can
// break a bare majority, so set [Config.RestartGrace].
type Redlock struct{ redlock *redlock.Redlock }

// NewRedlock returns a backend on at least three servers, without any I/O. A
// nil cfg means the defaults. Closing the backend leaves the clients open.
//
// A server that is listed twice is [driver.ErrInvalid]: at once if its address
// shows it, and otherwise as soon as its INFO does.
func NewRedlock(nodes []redis.UniversalClient, cfg *Config) (*Redlock, error) {
	settings, err := cfg.settings()
	if err != nil {
		return nil, err
	}
	r, err := redlock.New(transport.NewBackend(settings), nodes)
	if err != nil {
		return nil, err
	}
	return &Redlock{r}, nil
}

// Claim implements [driver.Backend].
func (r *Redlock) Claim(req driver.Request) (driver.Claim, error) { return r.redlock.Claim(req) }

// Close ends the backend's goroutines. It releases nothing new, but gives the
// slower servers a moment to confirm what a majority already has.
func (r *Redlock) Close() error { return r.redlock.Close() }

// Keys implements [driver.Inspector], by a SCAN of a majority.
func (r *Redlock) Keys(ctx context.Context, prefix string) ([]string, error) {
	return r.redlock.Keys(ctx, prefix)
}

// Inspect implements [driver.Inspector]. A holder is a claim that a majority
// has, or may have if the silent servers are counted.
func (r *Redlock) Inspect(ctx context.Context, keys []string) ([]driver.LockInfo, error) {
	return r.redlock.Inspect(ctx, keys)
}

// ListsWaiters implements [driver.Inspector]. A Redlock has no queue.
func (r *Redlock) ListsWaiters() bool { return r.redlock.ListsWaiters() }

// Revoke implements [driver.Revoker].
func (r *Redlock) Revoke(ctx context.Context, key, id string) error {
	return r.redlock.Revoke(ctx, key, id)
}

// ExtendTicket implements [driver.Ticketer].
func (r *Redlock) ExtendTicket(ctx context.Context, t driver.Ticket) (driver.Grant, error) {
	return r.redlock.ExtendTicket(ctx, t)
}

// ReleaseTicket implements [driver.Ticketer].
func (r *Redlock) ReleaseTicket(ctx context.Context, t driver.Ticket) error {
	return r.redlock.ReleaseTicket(ctx, t)
}

// Diagnose implements [driver.Diagnoser]. What stops a minority of the servers
// from granting locks is only a warning.
func (r *Redlock) Diagnose(ctx context.Context) []driver.Finding {
	return doctor.DiagnoseRedlock(ctx, r.redlock)
}

// PoolStats implements [driver.Pooled].
func (r *Redlock) PoolStats() (total driver.PoolStats) {
	for _, m := range r.redlock.Members {
		total = m.Server.AddPoolStats(total)
	}
	return total
}
