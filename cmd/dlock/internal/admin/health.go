package admin

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/cmd/dlock/internal/database"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/redisstore"
	"github.com/go-dlock/dlock/internal/webapi"
)

const (
	probeTimeout = 3 * time.Second

	// probeEvery bounds the load that callers without a token can cause.
	probeEvery = time.Second
)

// health finds out whether the service can do its work.
type health struct {
	db    *database.DB
	locks *dlock.Client
	rdb   redis.UniversalClient // the shop's, or nil

	mu       sync.Mutex
	latest   readiness
	probedAt time.Time
}

// readiness has the fault of each thing that the service depends on, or nil.
type readiness struct{ Database, Locks, Redis, Fence error }

// check returns a result that is at most a second old. Callers share it, so the
// probes ignore the cancellation of ctx.
func (h *health) check(ctx context.Context) readiness {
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
	probes.Go(func() { h.latest.Fence = h.db.CheckFence(ctx, h.locks) })
	if h.rdb != nil {
		h.latest.Redis = redisstore.Ping(ctx, h.rdb)
	}
	probes.Wait()
	h.probedAt = time.Now()
	return h.latest
}

// probeLocks takes a mutex, since a store can answer and still grant none, as when it is full.
func (h *health) probeLocks(ctx context.Context) error {
	err := h.locks.Mutex("probe:ready").TryDo(ctx, func(context.Context) error { return nil })
	if errors.Is(err, dlock.ErrBusy) || errors.Is(err, dlock.ErrConflict) {
		return nil
	}
	return err
}

func ping(c *gin.Context) { c.JSON(http.StatusOK, gin.H{"message": "pong"}) }

// getHealth depends on nothing: restarting the process would not mend a store.
func getHealth(c *gin.Context) { c.JSON(http.StatusOK, gin.H{"status": "ok"}) }

// getReadiness needs no token, so it leaves the causes to the log.
func (h *health) getReadiness(c *gin.Context) {
	var down []string
	r := h.check(c.Request.Context())
	if r.Database != nil {
		down = append(down, "The database is unavailable.")
	}
	if r.Locks != nil {
		down = append(down, "The lock store is unavailable.")
	}
	if r.Redis != nil {
		down = append(down, "Redis is unavailable.")
	}
	if r.Fence != nil {
		down = append(down, `The lock store's tokens have fallen, and the database refuses them. See "dlock fence reset".`)
	}
	if down == nil {
		c.JSON(http.StatusOK, gin.H{"status": "ok"})
		return
	}
	_ = c.Error(errors.Join(r.Database, r.Locks, r.Redis, r.Fence))
	webapi.NewProblem(http.StatusServiceUnavailable, "urn:dlock:problem:not-ready", "The service is not ready", strings.Join(down, " ")).Write(c.Writer)
}
