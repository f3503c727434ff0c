package dlockgin

import (
	"log/slog"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/middleware/internal/route"
	"github.com/go-dlock/dlock/middleware/problem"
)

// An Option changes one setting of the middleware that it concerns. The others
// ignore it, so all can share one list. With an invalid one, requests are
// answered 500 and the cause is logged.
type Option func(*config)

type config struct {
	route.Settings
	caller KeyFunc
	cost   func(*gin.Context) (int, error)
	refuse func(*gin.Context, *problem.Details)
}

func newConfig(opts []Option) *config {
	cfg := &config{Settings: route.Defaults()}
	for _, opt := range opts {
		opt(cfg)
	}
	if cfg.refuse == nil {
		cfg.refuse = func(c *gin.Context, p *problem.Details) { p.Write(c.Writer) }
	}
	return cfg
}

// WithWait sets how long a request waits for the lock, in place of 3 s. With 0
// it does not wait.
func WithWait(d time.Duration) Option {
	return func(cfg *config) { cfg.Wait = d }
}

// WithLockOptions adds options to the lock, such as [dlock.WithMaxHold].
func WithLockOptions(opts ...dlock.Option) Option {
	return func(cfg *config) { cfg.LockOptions = append(cfg.LockOptions, opts...) }
}

// WithErrorHandler has handle write the answer to a refused request, for a
// service with an envelope of its own. c is already aborted, and Retry-After is
// set where it applies.
func WithErrorHandler(handle func(c *gin.Context, p *problem.Details)) Option {
	return func(cfg *config) { cfg.refuse = handle }
}

// WithBodyLimit sets how much of the body the middleware, and the functions that
// you give it, may read before the request is answered 413, in place of 1 MiB.
// [Idempotent] and [Debounce] read all of it. It does not limit the handler.
func WithBodyLimit(bytes int64) Option {
	return func(cfg *config) { cfg.BodyLimit = bytes }
}

// WithLogger sends lost locks, outages and mistakes in the set-up to logger, in
// place of [slog.Default].
func WithLogger(logger *slog.Logger) Option {
	return func(cfg *config) { cfg.Logger = logger }
}

// WithCaller says whose a request is, such as by the id of an authenticated
// user, for [RateLimit], [Idempotent] and [Debounce]. The name must not be
// empty. By default it is the peer's IP address.
func WithCaller(caller KeyFunc) Option {
	return func(cfg *config) { cfg.caller = caller }
}

// WithTrustedProxies makes the default caller the last address in
// X-Forwarded-For that is not a proxy's, if the peer is one. Each is an address,
// a network such as "10.0.0.0/8", or "unix" for a peer on a Unix socket.
//
// Gin's own SetTrustedProxies has no effect here: until it is called, Gin trusts everyone.
func WithTrustedProxies(proxies ...string) Option {
	return func(cfg *config) { cfg.Proxies.Add(proxies) }
}

// WithCost has [RateLimit] charge what cost returns, in place of 1. The function
// may read the body, and fail, as a [KeyFunc] may.
func WithCost(cost func(*gin.Context) (int, error)) Option {
	return func(cfg *config) { cfg.cost = cost }
}

// WithFailOpen has [RateLimit] admit requests while its store is down, and log
// each. By default they are answered 503.
func WithFailOpen() Option {
	return func(cfg *config) { cfg.FailOpen = true }
}

// WithKeyRequired has [Idempotent] answer 400 to a request without an
// Idempotency-Key. By default it runs, unprotected.
func WithKeyRequired() Option {
	return func(cfg *config) { cfg.KeyRequired = true }
}
