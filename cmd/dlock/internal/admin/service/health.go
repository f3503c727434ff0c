package service

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/cmd/dlock/internal/admin/store"
	"github.com/go-dlock/dlock/cmd/dlock/internal/admin/store/redisstore"
)

const (
	probeTimeout = 3 * time.Second

	// probeEvery bounds the load that callers without a token can cause.
	probeEvery = time.Second
)

// Health finds out whether the service can do its work.
type Health struct {
	db    *store.Store
	locks *dlock.Client
	rdb   redis.UniversalClient // may be nil

	mu       sync.Mutex
	latest   Readiness
	probedAt time.Time
}

// Readiness has the fault of each thing that the service depends on, or nil.
type Readiness struct{ Database, Locks, Redis error }

// NewHealth returns the health of a service on db, locks and, unless it is nil, rdb.
func NewHealth(db *store.Store, locks *dlock.Client, rdb redis.UniversalClient) *Health {
	return &Health{db: db, locks: locks, rdb: rdb}
}

// Readiness is at most a second old. Callers share it, so none can cut it short.
func (h *Health) Readiness(ctx context.Context) Readiness {
	h.mu.Lock()
	defer h.mu.Unlock()
	if time.Since(h.probedAt) < probeEvery {
		return h.latest
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), probeTimeout)
	defer cancel()
	var probes sync.WaitGroup
	probes.Go(func() { h.latest.Database = h.db.Ping(ctx) })
	probes.Go(func() { h.latest.Locks = h.probeLocks(ctx) })
	if h.rdb != nil {
		h.latest.Redis = redisstore.Ping(ctx, h.rdb)
	}
	probes.Wait()
	h.probedAt = time.Now()
	return h.latest
}

// probeLocks takes a lock, since a store can answer and still grant none.
func (h *Health) probeLocks(ctx context.Context) error {
	err := h.locks.RWMutex("probe:ready").Reader().TryDo(ctx, func(context.Context) error { return nil })
	if errors.Is(err, dlock.ErrBusy) || errors.Is(err, dlock.ErrConflict) {
		return nil
	}
	return err
}
