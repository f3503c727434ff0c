package leases

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/cmd/dlock/internal/access"
	"github.com/go-dlock/dlock/cmd/dlock/internal/httpapi"
	"github.com/go-dlock/dlock/internal/trywait"
	"github.com/go-dlock/dlock/internal/webapi"
)

const minTTL = 100 * time.Millisecond

var errTooManyWaiters = httpapi.RetryAfter(time.Second, webapi.NewProblem(http.StatusTooManyRequests, "urn:dlock:problem:too-many-waiters",
	"The lock is busy, and too many callers are waiting", "Nothing was done. Try again, or raise --leases-max-waiters."))

type request struct {
	Key      string            `json:"key"`
	TTL      int64             `json:"ttl_ms"`
	Mode     string            `json:"mode"`
	Limit    int64             `json:"limit"`
	Wait     int64             `json:"wait_ms"`
	Identity string            `json:"identity"`
	Labels   map[string]string `json:"labels"`
}

type grant struct {
	Ticket dlock.Ticket `json:"ticket"`
	Token  int64        `json:"token"`
	term
}

func (h *Handler) acquire(c *gin.Context) (grant, error) {
	req, err := httpapi.ReadJSON[request](c, h.BodyLimit)
	if err != nil {
		return grant{}, err
	}
	caller := access.Caller(c)
	locker, err := h.lockerFor(req, caller.Name)
	if err != nil {
		return grant{}, err
	} else if !caller.Prefixes.Allow(req.Key) {
		return grant{}, errOtherKey
	}
	wait := time.Duration(req.Wait) * time.Millisecond
	if wait > 0 {
		_ = http.NewResponseController(c.Writer).SetWriteDeadline(time.Now().Add(wait + h.WriteTimeout)) // a test's recorder has none
	}
	ticket, err := h.once(c, req, func(ctx context.Context) (dlock.Ticket, error) { return h.take(ctx, locker, wait) })
	return grant{ticket, ticket.Token(), term{req.TTL}}, problemFor(err)
}

func (h *Handler) lockerFor(req request, caller string) (*dlock.Locker, error) {
	switch {
	case req.Key == "":
		return nil, webapi.BadField("key", "is required")
	case req.TTL < minTTL.Milliseconds() || req.TTL > h.Limits.TTL.Milliseconds():
		return nil, webapi.BadField("ttl_ms", fmt.Sprintf("must be from %d to %d", minTTL.Milliseconds(), h.Limits.TTL.Milliseconds()))
	case req.Wait < 0 || req.Wait > h.Limits.Wait.Milliseconds():
		return nil, webapi.BadField("wait_ms", fmt.Sprintf("must be from 0 to %d", h.Limits.Wait.Milliseconds()))
	}
	opts := []dlock.Option{dlock.WithTTL(time.Duration(req.TTL) * time.Millisecond), dlock.WithIdentity(cmp.Or(req.Identity, caller)), dlock.WithLabels(req.Labels)}
	switch mode := req.Mode; {
	case mode == "counted" || (mode == "" && req.Limit != 0):
		if req.Limit < 1 || req.Limit > maxLimit {
			return nil, webapi.BadField("limit", fmt.Sprintf("must be from 1 to %d for a counted lock", maxLimit))
		}
		return h.Locks.Semaphore(req.Key, int(req.Limit), opts...), nil
	case mode != "" && mode != "exclusive" && mode != "shared":
		return nil, webapi.BadField("mode", "must be exclusive, shared or counted")
	case req.Limit != 0:
		return nil, webapi.BadField("limit", "is only for the mode counted")
	case mode == "shared":
		return h.Locks.RWMutex(req.Key, opts...).Reader(), nil
	default:
		return h.Locks.Mutex(req.Key, opts...), nil
	}
}

const maxLimit = 1_000_000

// take holds nothing for a caller that has hung up.
func (h *Handler) take(ctx context.Context, locker *dlock.Locker, wait time.Duration) (dlock.Ticket, error) {
	ticket, err := trywait.Take(ctx, locker.TryTicket, func(ctx context.Context) (dlock.Ticket, error) { return h.await(ctx, locker) },
		wait, func(tried error) bool { return wait > 0 && trywait.IfBusy(tried) })
	if err == nil && ctx.Err() != nil {
		return "", errors.Join(ctx.Err(), h.Locks.Release(context.WithoutCancel(ctx), ticket))
	}
	return ticket, err
}

func (h *Handler) await(ctx context.Context, locker *dlock.Locker) (dlock.Ticket, error) {
	defer h.waiters.Add(-1)
	if h.waiters.Add(1) > int64(h.Limits.Waiters) {
		return "", errTooManyWaiters
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(h.Serving, cancel)()
	ticket, err := locker.Ticket(ctx)
	if err != nil && h.Serving.Err() != nil {
		return "", webapi.Unlogged(&dlock.Error{Op: "lock", Err: dlock.ErrClosed})
	}
	return ticket, err
}
