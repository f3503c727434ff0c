// Package route holds what every middleware shares: its settings, asking the
// user's functions about a request, and refusing it.
package route

import (
	"cmp"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/guard/idempotency"
	"github.com/go-dlock/dlock/middleware/internal/retryafter"
	"github.com/go-dlock/dlock/middleware/problem"
)

// Settings is what the adapters' options change.
type Settings struct {
	BodyLimit int64
	Logger    *slog.Logger
	Proxies   Proxies

	Wait        time.Duration
	LockOptions []dlock.Option
	FailOpen    bool
	KeyRequired bool
}

// Defaults returns the settings that no option has changed.
func Defaults() Settings { return Settings{Wait: 3 * time.Second, BodyLimit: 1 << 20} }

// Check returns what is wrong with the settings that are shared.
func (s *Settings) Check() error {
	if s.BodyLimit < 0 {
		return fmt.Errorf("a body limit of %d is negative", s.BodyLimit)
	}
	return s.Proxies.Err
}

// Refuse does all that goes with a refusal, if there is one, except to write it.
func (s *Settings) Refuse(header http.Header, r *http.Request, refusal *problem.Details) *problem.Details {
	if refusal == nil {
		return nil
	}
	retryafter.Set(header, refusal.RetryAfter) // for an error handler that writes its own body
	if refusal.Type == problem.TypeUnavailable || refusal.Type == problem.TypeMisconfigured {
		s.Log(r, "dlock: request refused", refusal.Err)
	}
	if refusal.Type != problem.TypeLost { // the handler has not run
		idempotency.Forget(r.Context())
	}
	return refusal
}

// Log reports a fault that r met.
func (s *Settings) Log(r *http.Request, message string, cause error) {
	cmp.Or(s.Logger, slog.Default()).ErrorContext(r.Context(), message, "method", r.Method, "path", r.URL.Path, "cause", cause)
}

// Failed returns the problem for an error of a guard's store or, unless it
// matches one of package dlock's, for a mistake in the server's own code.
func Failed(err error) *problem.Details {
	p := problem.ForLock(&dlock.Error{Err: err})
	p.Err = err
	return p
}
