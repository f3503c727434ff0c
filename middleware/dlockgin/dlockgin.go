// Package dlockgin runs Gin handlers under a lock.
//
//	router.PUT("/products/:sku", dlockgin.Lock(client, dlockgin.Param("product:", "sku")), update)
//
// A request waits 3 s for the lock, and is then answered 409 with Retry-After,
// or 503 if the store is down. The handler never runs unlocked, and the lock is
// held until it returns, even if the caller has gone. Package problem lists
// the answers.
//
// The lease travels in c.Request.Context(), which ends if the lock is lost.
// Pass that on, not c: a *gin.Context is reused by later requests. After a
// loss, a response that has not started is replaced by a 503.
package dlockgin

import (
	"context"
	"errors"
	"fmt"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/middleware/internal/locking"
)

// A KeyFunc returns the key to lock for a request. It may read or bind the
// body, and the handler can still do the same.
//
// An error is answered 400 with its text, unless it is a *problem.Details,
// which is the answer itself. If the function aborts c, its own answer stands.
type KeyFunc func(c *gin.Context) (string, error)

// Key locks the same key for every request.
func Key(key string) KeyFunc {
	return func(*gin.Context) (string, error) { return key, nil }
}

// Param locks prefix followed by the path parameter name, as the caller spelt
// it. If "7" and "007" are one resource, use a KeyFunc that parses the value.
func Param(prefix, name string) KeyFunc {
	return func(c *gin.Context) (string, error) {
		value, found := c.Params.Get(name)
		if !found {
			return "", locking.Misconfigured(fmt.Errorf("the route %q has no parameter %q", c.FullPath(), name))
		}
		return prefix + value, nil
	}
}

// Lock returns middleware that runs the rest of the chain under the mutex on key.
func Lock(client *dlock.Client, key KeyFunc, opts ...Option) gin.HandlerFunc {
	return newMiddleware(client, false, key, opts)
}

// ReadWrite is like Lock, but GET and HEAD requests share the lock.
func ReadWrite(client *dlock.Client, key KeyFunc, opts ...Option) gin.HandlerFunc {
	return newMiddleware(client, true, key, opts)
}

var errAborted = errors.New("the key function aborted the request")

func newMiddleware(client *dlock.Client, shareReads bool, key KeyFunc, opts []Option) gin.HandlerFunc {
	cfg := newConfig(opts)
	route := locking.NewRoute(client, shareReads, cfg.Settings)
	return func(c *gin.Context) {
		keyOf := func() (string, error) {
			k, err := key(c)
			if c.IsAborted() {
				return "", errAborted
			}
			return k, err
		}
		refusal := route.Serve(c.Writer.Header(), c.Request, keyOf, func(ctx context.Context, gate *locking.Gate) {
			next(ctx, c, gate)
		})
		if refusal != nil && !errors.Is(refusal, errAborted) {
			c.Abort()
			if !c.Writer.Written() {
				cfg.refuse(c, refusal)
			}
		}
	}
}

// marker is the key by which package dlock tells that it was given c itself.
const marker = "github.com/go-dlock/dlock.request"

func next(ctx context.Context, c *gin.Context, gate *locking.Gate) {
	writer, outer := c.Writer, c.Request.Context()
	defer func() { // for earlier middleware, which runs on after the lease has ended
		c.Writer, c.Request = writer, c.Request.WithContext(outer)
	}()
	c.Set(marker, ctx)
	// Earlier middleware may have derived the request's context from c.
	ctx = context.WithValue(ctx, marker, false) //nolint:staticcheck,revive // c.Value finds only plain strings
	c.Writer, c.Request = &gatedWriter{writer, gate}, c.Request.WithContext(ctx)
	c.Next()
}
