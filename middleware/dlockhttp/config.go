package dlockhttp

import (
	"net/http"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/middleware/internal/route"
	"github.com/go-dlock/dlock/middleware/problem"
)

//go:generate go test -run TestOptionsAreThoseOfDlockgin -update

type config struct {
	route.Settings
	caller KeyFunc
	cost   func(*http.Request) (int, error)
	labels func(*http.Request) (map[string]string, error)
	refuse func(http.ResponseWriter, *http.Request, *problem.Details)

	editor, ticket KeyFunc
	takeOver       func(*http.Request, dlock.ClaimInfo) bool
}

func newConfig(opts []Option) *config {
	cfg := &config{Settings: route.Defaults()}
	route.Apply(&cfg.Settings, cfg, opts)
	if cfg.refuse == nil {
		cfg.refuse = func(w http.ResponseWriter, _ *http.Request, p *problem.Details) { p.Write(w) }
	}
	return cfg
}

// WithErrorHandler has handle write the answer to a refused request, for a
// service with an envelope of its own. Retry-After is already set where it
// applies.
func WithErrorHandler(handle func(w http.ResponseWriter, r *http.Request, p *problem.Details)) Option {
	return func(cfg *config) { cfg.refuse = handle }
}

// WithCost has [RateLimit] charge what cost returns, in place of 1. The function
// may read the body, and fail, as a [KeyFunc] may.
func WithCost(cost func(*http.Request) (int, error)) Option {
	return func(cfg *config) { cfg.cost = cost }
}

// WithLabels has [Lock], [ReadWrite] and [EditLock] store what labels returns with each
// request's lock, such as the name of its user. Operators see them, and a caller
// that is refused gets them from [dlock.HolderOf]. They may total 4 KiB.
func WithLabels(labels func(*http.Request) map[string]string) Option {
	return func(cfg *config) { cfg.labels = infallible(labels) }
}

// infallible gives one of the user's functions, which may be nil, the form of those that can fail.
func infallible[T any](ask func(*http.Request) T) func(*http.Request) (T, error) {
	if ask == nil {
		return nil
	}
	return func(request *http.Request) (T, error) { return ask(request), nil }
}
