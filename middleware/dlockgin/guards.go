package dlockgin

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock/guard/idempotency"
	"github.com/go-dlock/dlock/guard/ratelimit"
	"github.com/go-dlock/dlock/internal/refusal"
	"github.com/go-dlock/dlock/middleware/internal/limiting"
	"github.com/go-dlock/dlock/middleware/internal/replaying"
)

// RateLimit returns middleware that charges each request to its caller's bucket.
// It sets the RateLimit and RateLimit-Policy headers, and answers 429 with
// Retry-After if the bucket has too little. Routes that share a limiter share
// its buckets.
func RateLimit(limiter *ratelimit.Limiter, opts ...Option) gin.HandlerFunc {
	cfg := newConfig(opts)
	limited := limiting.NewRoute(limiter, cfg.Settings)
	return func(c *gin.Context) {
		cfg.answer(c, limited.Admit(c.Writer.Header(), c.Request, about(c, cfg.caller), about(c, cfg.cost)))
	}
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
func Idempotent(store *idempotency.Store, opts ...Option) gin.HandlerFunc {
	cfg := newConfig(opts)
	return cfg.runOnce(replaying.ByKey(store, cfg.Settings))
}

// Debounce is like [Idempotent], for double clicks, and needs no header. A repeat
// is a request with the same caller, method, path, query and body that comes
// while the first runs, or within window of its end. Once the caller has sent
// another through the same store, a request that has ended runs anew.
func Debounce(store *idempotency.Store, window time.Duration, opts ...Option) gin.HandlerFunc {
	cfg := newConfig(opts)
	return cfg.runOnce(replaying.ByContent(store, window, cfg.Settings))
}

func (cfg *config) runOnce(once *replaying.Route) gin.HandlerFunc {
	return func(c *gin.Context) {
		if !once.Covers(c.Request) {
			return
		}
		ran, status := false, c.Writer.Status()
		cfg.answer(c, once.Serve(c.Writer, c.Request, about(c, cfg.caller), func(ctx context.Context, recorder *replaying.Recorder) {
			ran = true
			earlierErrors, w := len(c.Errors), &recordedWriter{c.Writer, recorder, ctx, status}
			c.Set(refusal.NoteKey, refusal.NoteIn(ctx)) // for a handler that passes c to a lock
			next(ctx, c, w)
			if len(c.Errors) > earlierErrors && !w.Written() {
				recorder.Abandon() // earlier middleware will answer for the error, and we would replay an empty 200
			}
			recorder.Start(w.status)
		}))
		if !ran {
			c.Abort()
		}
	}
}

// StoreJSONIn is like [StoreResponseIn], for the response of c.JSON(status, body).
func StoreJSONIn[Body any](c *gin.Context, tx idempotency.Tx, status int, body Body) error {
	encoded, err := json.Marshal(body)
	if err != nil {
		return replaying.Abort(tx, err)
	}
	return StoreResponseIn(c, tx, status, http.Header{"Content-Type": {"application/json; charset=utf-8"}}, encoded)
}

// StoreResponseIn stores a response in the handler's own transaction, so that the
// work and the record of it commit together or not at all. It sends nothing. The
// route's store must be from [idempotency.NewSQL], on tx's database.
//
// If tx commits, repeats get this response, whatever the handler then sends and
// even if the process dies. If not, they run again. On an error tx is rolled back.
// For a request that is not being kept, such as one without a key, it does nothing.
func StoreResponseIn(c *gin.Context, tx idempotency.Tx, status int, header http.Header, body []byte) error {
	return replaying.StoreIn(c.Request.Context(), tx, status, header, body)
}
