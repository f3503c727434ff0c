package dlockgin

// These options need no type of Gin's, and go generate copies them to dlockhttp.

import (
	"log/slog"
	"net/http"
	"time"

	"github.com/go-dlock/dlock"
)

// An Option changes one setting of the middleware that it concerns. The others
// ignore it, so all can share one list. With an invalid one, requests are
// answered 500 and the cause is logged.
type Option func(*config)

// WithWait sets how long a request waits for the lock, in place of 3 s. With 0
// it does not wait.
func WithWait(d time.Duration) Option {
	return func(cfg *config) { cfg.Wait = d }
}

// WithMaxWaiters answers a request 409 at once if n others are already waiting for
// its lock, so that a hot key does not pile up requests. See [dlock.WithMaxWaiters].
func WithMaxWaiters(n int) Option { return WithLockOptions(dlock.WithMaxWaiters(n)) }

// WithLockOptions adds options to the lock, such as [dlock.WithMaxHold].
func WithLockOptions(opts ...dlock.Option) Option {
	return func(cfg *config) { cfg.LockOptions = append(cfg.LockOptions, opts...) }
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
// empty. By default it is the peer's IP address, or for [RateLimit] its /64 if
// that is IPv6.
func WithCaller(caller KeyFunc) Option {
	return func(cfg *config) { cfg.caller = caller }
}

// WithTrustedProxies makes the default caller the last address in
// X-Forwarded-For that is not a proxy's, if the peer is one. Each is an address,
// a network such as "10.0.0.0/8", or "unix" for a peer on a Unix socket.
//
// The router's own list has no effect here: Gin's, for one, trusts everyone until it is set.
func WithTrustedProxies(proxies ...string) Option {
	return func(cfg *config) { cfg.Proxies.Add(proxies) }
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

// WithKeepIf has [Idempotent] and [Debounce] keep a response only if keep returns
// true, for a service whose failures have the status 200. False declares that the
// request did nothing, so a repeat runs again. keep gets the headers that the
// handler set, and the body without its compression.
//
// It is not asked about a response that is too large, that is compressed other
// than by gzip or deflate, or that follows the loss of the route's lock.
func WithKeepIf(keep func(status int, header http.Header, body []byte) bool) Option {
	return func(cfg *config) { cfg.KeepIf = keep }
}

// WithRepeatsRefused has [Debounce] answer a repeat with 409, in place of the first response.
func WithRepeatsRefused() Option {
	return func(cfg *config) { cfg.RefuseRepeats = true }
}
