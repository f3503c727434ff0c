package dlockgin

import (
	"context"
	"fmt"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/middleware/internal/locking"
	"github.com/go-dlock/dlock/middleware/internal/route"
)

// A KeyFunc returns the key to lock for a request. It may read or bind the
// body, and the handler can still do the same.
//
// An error is answered 400 with its text, unless it is a *problem.Details,
// which is the answer itself. If the function aborts c, its own answer stands.
type KeyFunc func(c *gin.Context) (string, error)

// Key locks the same key for every request.
func Key(key string) KeyFunc {
	return func(*gin.Context) (string, error) { return locking.Join(key, "") }
}

// Param locks prefix followed by the path parameter name, as the caller spelt
// it. If "7" and "007" are one resource, use a KeyFunc that parses the value.
func Param(prefix, name string) KeyFunc {
	return func(c *gin.Context) (string, error) {
		value, found := c.Params.Get(name)
		if !found {
			return "", route.Failed(fmt.Errorf("the route %q has no parameter %q", c.FullPath(), name))
		}
		return locking.Join(prefix, value)
	}
}

// Lock returns middleware that runs the rest of the chain under the mutex on key.
//
// A request waits 3 s for the lock, and is then answered 409 with Retry-After,
// or 503 if the store is down. The handler never runs unlocked, and the lock is
// held until it returns, even if the caller has gone.
//
// The lease travels in c.Request.Context(), which ends if the lock is lost.
// After a loss, a response that has not started is replaced by a 503.
func Lock(client *dlock.Client, key KeyFunc, opts ...Option) gin.HandlerFunc {
	return lock(client, false, key, opts)
}

// ReadWrite is like Lock, but GET and HEAD requests share the lock.
func ReadWrite(client *dlock.Client, key KeyFunc, opts ...Option) gin.HandlerFunc {
	return lock(client, true, key, opts)
}

func lock(client *dlock.Client, shareReads bool, key KeyFunc, opts []Option) gin.HandlerFunc {
	cfg := newConfig(opts)
	locked := locking.NewRoute(client, shareReads, cfg.Settings)
	return func(c *gin.Context) {
		cfg.answer(c, locked.Serve(c.Writer.Header(), c.Request, about(c, key), about(c, cfg.labels), rest(c)))
	}
}

// rest returns the rest of c's chain, to run under a lease.
func rest(c *gin.Context) locking.Handler {
	return func(ctx context.Context, gate *locking.Gate) {
		c.Set(marker, func(from context.Context) (context.Context, bool) { return ctx, from.Value(gin.ContextKey) != c })
		// Earlier middleware may have derived the request's context from c.
		inner := context.WithValue(ctx, marker, false) //nolint:staticcheck,revive // c.Value finds only plain strings
		next(inner, c, &gatedWriter{c.Writer, gate})
	}
}

// marker is the key by which package dlock tells that it was given c itself, or a copy.
const marker = "github.com/go-dlock/dlock.request"
