// Package leases serves locks over HTTP, as tickets, so that any instance can
// answer any request.
package leases

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/cmd/dlock/internal/access"
	"github.com/go-dlock/dlock/cmd/dlock/internal/httpapi"
	"github.com/go-dlock/dlock/guard/idempotency"
	"github.com/go-dlock/dlock/internal/webapi"
	"github.com/go-dlock/dlock/middleware/problem"
)

// Limits bound what callers may ask for.
type Limits struct {
	TTL, Wait time.Duration
	Waiters   int // on this instance
}

// A Handler serves the routes.
type Handler struct {
	Locks     *dlock.Client
	Repeats   *idempotency.Store
	Limits    Limits
	BodyLimit int64

	Serving      context.Context // its end turns the waiters away
	WriteTimeout time.Duration   // the server's, which starts again after a wait

	waiters atomic.Int64
}

var (
	errOtherKey    = webapi.NewProblem(http.StatusForbidden, webapi.TypeForbidden, "The token may not lock this key", "It is limited to other prefixes.")
	errUnsupported = webapi.NewProblem(http.StatusNotImplemented, "urn:dlock:problem:unsupported", "The lock store cannot do that",
		"ZooKeeper has no locks that outlive a session, and Redlock has no semaphores.")
)

// Register adds the routes.
func (h *Handler) Register(router gin.IRouter) {
	leases := router.Group(access.LeasesPath, httpapi.LogAtDebug)
	leases.POST("", httpapi.JSON(http.StatusCreated, h.acquire))
	leases.POST("/renew", httpapi.OK(h.renew))
	leases.POST("/release", httpapi.NoContent(h.release))
}

// AllowOtherOrigins is middleware that lets any site's pages call the routes with a
// token. It allows no credentials, so a browser does not add the console's cookie.
func AllowOtherOrigins(c *gin.Context) {
	if c.GetHeader("Origin") == "" || !strings.HasPrefix(c.Request.URL.Path, access.LeasesPath) {
		return
	}
	c.Header("Access-Control-Allow-Origin", "*")
	c.Header("Access-Control-Expose-Headers", "Retry-After")
	if c.Request.Method == http.MethodOptions {
		c.Header("Access-Control-Allow-Headers", "Authorization, Content-Type, Idempotency-Key")
		c.Header("Access-Control-Max-Age", "7200")
		c.AbortWithStatus(http.StatusNoContent)
	}
}

type term struct {
	TTL int64 `json:"ttl_ms"`
}

func (h *Handler) renew(c *gin.Context) (term, error) {
	ticket, err := h.readTicket(c)
	if err != nil {
		return term{}, err
	}
	return term{ticket.TTL().Milliseconds()}, problemFor(h.Locks.Extend(c.Request.Context(), ticket))
}

func (h *Handler) release(c *gin.Context) error {
	ticket, err := h.readTicket(c)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(c.Request.Context()), releaseWait) // a tab that closes does not wait for the answer
	defer cancel()
	if err := h.Locks.Release(ctx, ticket); !errors.Is(err, dlock.ErrLost) {
		return problemFor(err)
	}
	return nil
}

// releaseWait is how long a release waits for a program that has resumed the ticket.
const releaseWait = 15 * time.Second

func (h *Handler) readTicket(c *gin.Context) (dlock.Ticket, error) {
	body, err := httpapi.ReadJSON[struct {
		Ticket dlock.Ticket `json:"ticket"`
	}](c, h.BodyLimit)
	if err != nil {
		return "", err
	}
	keys := body.Ticket.Keys()
	if len(keys) == 0 {
		return "", webapi.BadField("ticket", "must be the whole string that the lock was granted with")
	} else if !access.Caller(c).Prefixes.Allow(keys...) {
		return "", errOtherKey
	}
	return body.Ticket, nil
}

// problemFor answers the errors that, unlike in the shop, are the caller's doing.
func problemFor(err error) error {
	switch {
	case errors.Is(err, dlock.ErrLost):
		return problem.ForTicket(err)
	case errors.Is(err, errors.ErrUnsupported):
		return errUnsupported
	case errors.Is(err, dlock.ErrConflict):
		return webapi.NewProblem(http.StatusConflict, "urn:dlock:problem:lock-conflict", "The key is in use as another kind of lock", "It is "+webapi.Cause(err, dlock.ErrConflict)+".")
	case errors.Is(err, dlock.ErrInvalid):
		return webapi.BadField("the request", "is not for a valid lock: "+webapi.Cause(err, dlock.ErrInvalid))
	default:
		return err
	}
}
