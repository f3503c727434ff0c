package dlockhttp

import (
	"context"
	"net/http"
	"time"

	"github.com/go-dlock/dlock/guard/idempotency"
	"github.com/go-dlock/dlock/guard/ratelimit"
	"github.com/go-dlock/dlock/middleware/internal/limiting"
	"github.com/go-dlock/dlock/middleware/internal/replaying"
	"github.com/go-dlock/dlock/middleware/problem"
)

// RateLimit returns middleware that charges each request to its caller's bucket.
// It sets the RateLimit and RateLimit-Policy headers, and answers 429 with
// Retry-After if the bucket has too little. Routes that share a limiter share
// its buckets.
func RateLimit(limiter *ratelimit.Limiter, opts ...Option) func(http.Handler) http.Handler {
	cfg := newConfig(opts)
	limited := limiting.NewRoute(limiter, cfg.Settings)
	return cfg.middleware(func(w http.ResponseWriter, r *http.Request, next http.Handler) *problem.Details {
		refusal := limited.Admit(w.Header(), r, about(r, cfg.caller), about(r, cfg.cost))
		if refusal == nil {
			next.ServeHTTP(w, r)
		}
		return refusal
	})
}

// Idempotent returns middleware that runs a request once for each value of its
// Idempotency-Key header, caller, method and path. GET, HEAD and OPTIONS pass.
//
// A repeat gets the first response, whatever its status, without Set-Cookie and
// with "Idempotent-Replayed: true". It is answered 409 while the first request
// runs, 422 if its query or body differs, and 410 if the response was too large
// to keep. A refusal by other middleware of this package or through
// [problem.ForLock], a 429, and an error with Retry-After are not kept, and leave
// the key usable. [WithKeepIf] can add to those.
//
// The handler's context does not end when the caller hangs up, so that a repeat
// finds an outcome. Put it after authentication, and before Lock and any other
// middleware that reads the body or writes responses on the handler's behalf.
func Idempotent(store *idempotency.Store, opts ...Option) func(http.Handler) http.Handler {
	cfg := newConfig(opts)
	return cfg.runOnce(replaying.ByKey(store, cfg.Settings))
}

// Debounce is like [Idempotent], for double clicks, and needs no header. A repeat
// is a request with the same caller, method, path, query and body that comes
// while the first runs, or within window of its end. Once the caller has sent
// another through the same store, a request that has ended runs anew.
func Debounce(store *idempotency.Store, window time.Duration, opts ...Option) func(http.Handler) http.Handler {
	cfg := newConfig(opts)
	return cfg.runOnce(replaying.ByContent(store, window, cfg.Settings))
}

func (cfg *config) runOnce(once *replaying.Route) func(http.Handler) http.Handler {
	return cfg.middleware(func(w http.ResponseWriter, r *http.Request, next http.Handler) *problem.Details {
		if !once.Covers(r) {
			next.ServeHTTP(w, r)
			return nil
		}
		return once.Serve(w, r, about(r, cfg.caller), func(ctx context.Context, recorder *replaying.Recorder) {
			serveWith(ctx, next, recorded(w, recorder), r)
		})
	})
}

// StoreResponseIn stores a response in the handler's own transaction, so that the
// work and the record of it commit together or not at all. It sends nothing. The
// route's store must be from [idempotency.NewSQL], on tx's database.
//
// If tx commits, repeats get this response, whatever the handler then sends and
// even if the process dies. If not, they run again. On an error tx is rolled back.
// For a request that is not being kept, such as one without a key, it does nothing.
func StoreResponseIn(r *http.Request, tx idempotency.Tx, status int, header http.Header, body []byte) error {
	return replaying.StoreIn(r.Context(), tx, status, header, body)
}
