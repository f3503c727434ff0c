package dlockgin

import (
	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/middleware/internal/route"
	"github.com/go-dlock/dlock/middleware/problem"
)

type config struct {
	route.Settings
	caller KeyFunc
	cost   func(*gin.Context) (int, error)
	labels func(*gin.Context) (map[string]string, error)
	refuse func(*gin.Context, *problem.Details)

	editor, ticket KeyFunc
	takeOver       func(*gin.Context, dlock.ClaimInfo) bool
}

func newConfig(opts []Option) *config {
	cfg := &config{Settings: route.Defaults()}
	route.Apply(&cfg.Settings, cfg, opts)
	if cfg.refuse == nil {
		cfg.refuse = func(c *gin.Context, p *problem.Details) { p.Write(c.Writer) }
	}
	return cfg
}

// WithErrorHandler has handle write the answer to a refused request, for a
// service with an envelope of its own. c is already aborted, and Retry-After is
// set where it applies.
func WithErrorHandler(handle func(c *gin.Context, p *problem.Details)) Option {
	return func(cfg *config) { cfg.refuse = handle }
}

// WithCost has [RateLimit] charge what cost returns, in place of 1. The function
// may read the body, and fail, as a [KeyFunc] may.
func WithCost(cost func(*gin.Context) (int, error)) Option {
	return func(cfg *config) { cfg.cost = cost }
}

// WithLabels has [Lock], [ReadWrite] and [EditLock] store what labels returns with each
// request's lock, such as the name of its user. Operators see them, and a caller
// that is refused gets them from [dlock.HolderOf]. They may total 4 KiB.
func WithLabels(labels func(*gin.Context) map[string]string) Option {
	return func(cfg *config) { cfg.labels = infallible(labels) }
}

// infallible gives one of the user's functions, which may be nil, the form of those that can fail.
func infallible[T any](ask func(*gin.Context) T) func(*gin.Context) (T, error) {
	if ask == nil {
		return nil
	}
	return func(request *gin.Context) (T, error) { return ask(request), nil }
}
