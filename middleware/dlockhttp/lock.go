package dlockhttp

import (
	"context"
	"fmt"
	"net/http"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/middleware/internal/locking"
	"github.com/go-dlock/dlock/middleware/internal/route"
	"github.com/go-dlock/dlock/middleware/problem"
)

// A KeyFunc returns the key to lock for a request. It may read the body, and
// the handler can still do the same.
//
// An error is answered 400 with its text, unless it is a *problem.Details,
// which is the answer itself.
type KeyFunc func(r *http.Request) (string, error)

// Key locks the same key for every request.
func Key(key string) KeyFunc {
	return func(*http.Request) (string, error) { return locking.Join(key, "") }
}

// Param locks prefix followed by [http.Request.PathValue] of name, as the caller
// spelt it. If "7" and "007" are one resource, use a KeyFunc that parses the
// value. The middleware must wrap the route's handler, not the router.
func Param(prefix, name string) KeyFunc {
	return func(r *http.Request) (string, error) {
		value := r.PathValue(name)
		if value == "" {
			return "", route.Failed(fmt.Errorf("the route %q gave no value for %q; wrap the route's handler, not the router", r.Pattern, name))
		}
		return locking.Join(prefix, value)
	}
}

// Lock returns middleware that runs a handler under the mutex on key.
//
// A request waits 3 s for the lock, and is then answered 409 with Retry-After,
// or 503 if the store is down. The handler never runs unlocked, and the lock is
// held until it returns, even if the caller has gone.
//
// The lease travels in the request's context, which ends if the lock is lost.
// After a loss, a response that has not started is replaced by a 503.
func Lock(client *dlock.Client, key KeyFunc, opts ...Option) func(http.Handler) http.Handler {
	return lock(client, false, key, opts)
}

// ReadWrite is like Lock, but GET and HEAD requests share the lock.
func ReadWrite(client *dlock.Client, key KeyFunc, opts ...Option) func(http.Handler) http.Handler {
	return lock(client, true, key, opts)
}

func lock(client *dlock.Client, shareReads bool, key KeyFunc, opts []Option) func(http.Handler) http.Handler {
	cfg := newConfig(opts)
	locked := locking.NewRoute(client, shareReads, cfg.Settings)
	return cfg.middleware(func(w http.ResponseWriter, r *http.Request, next http.Handler) *problem.Details {
		return locked.Serve(w.Header(), r, about(r, key), about(r, cfg.labels), rest(w, r, next))
	})
}

// rest returns next, to run under a lease.
func rest(w http.ResponseWriter, r *http.Request, next http.Handler) locking.Handler {
	return func(ctx context.Context, gate *locking.Gate) { serveWith(ctx, next, gated(w, gate), r) }
}
