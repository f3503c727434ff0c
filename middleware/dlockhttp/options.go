package dlockhttp

import (
	"log/slog"
	"net/http"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/middleware/internal/locking"
	"github.com/go-dlock/dlock/middleware/problem"
)

// An Option changes one setting of the middleware. With an invalid one, every
// request is answered 500 and the cause is logged.
type Option func(*config)

type config struct {
	locking.Settings
	refuse func(http.ResponseWriter, *http.Request, *problem.Details)
}

func newConfig(opts []Option) *config {
	cfg := &config{Settings: locking.Defaults()}
	for _, opt := range opts {
		opt(cfg)
	}
	if cfg.refuse == nil {
		cfg.refuse = func(w http.ResponseWriter, _ *http.Request, p *problem.Details) { p.Write(w) }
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
// service with an envelope of its own. Retry-After is already set where it
// applies.
func WithErrorHandler(handle func(w http.ResponseWriter, r *http.Request, p *problem.Details)) Option {
	return func(cfg *config) { cfg.refuse = handle }
}

// WithBodyLimit sets how much of the body a [KeyFunc] may read before the
// request is answered 413, in place of 1 MiB. It does not limit the handler.
func WithBodyLimit(bytes int64) Option {
	return func(cfg *config) { cfg.BodyLimit = bytes }
}

// WithLogger sends lost locks, outages and mistakes in the set-up to logger, in
// place of [slog.Default].
func WithLogger(logger *slog.Logger) Option {
	return func(cfg *config) { cfg.Logger = logger }
}
