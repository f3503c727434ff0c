// Package route holds what every middleware shares: its settings, asking the
// user's functions about a request, and refusing it.
package route

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/guard/idempotency"
	"github.com/go-dlock/dlock/internal/display"
	"github.com/go-dlock/dlock/internal/refusal"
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

	RefuseRepeats bool
	KeepIf        func(status int, header http.Header, body []byte) bool

	Invalid error // a mistake in the options
}

// Defaults returns the settings that no option has changed.
func Defaults() Settings { return Settings{Wait: 3 * time.Second, BodyLimit: 1 << 20} }

// Check returns what is wrong with the settings that are shared.
func (s *Settings) Check() error {
	if s.BodyLimit < 0 {
		return fmt.Errorf("a body limit of %d is negative", s.BodyLimit)
	}
	return cmp.Or(s.Invalid, s.Proxies.Err)
}

// Apply applies opts to cfg, whose settings s are.
func Apply[Config any, Option ~func(*Config)](s *Settings, cfg *Config, opts []Option) {
	for _, opt := range opts {
		if opt == nil {
			s.Invalid = errors.New("an option is nil")
		} else {
			opt(cfg)
		}
	}
}

// Refuse does all that goes with the problem p, if there is one, except to write it.
func (s *Settings) Refuse(header http.Header, r *http.Request, p *problem.Details) *problem.Details {
	if p == nil {
		return nil
	}
	retryafter.Set(header, p.RetryAfter) // for an error handler that writes its own body
	if p.Type == problem.TypeUnavailable || p.Type == problem.TypeMisconfigured {
		s.Log(r, "dlock: request refused", p.Err)
	}
	if p.Type != problem.TypeLost { // the handler has not run
		idempotency.Forget(r.Context())
	} else if note := refusal.NoteIn(r.Context()); note != nil {
		note.Lost.Store(true)
	}
	return p
}

// Log reports a fault that r met.
func (s *Settings) Log(r *http.Request, message string, cause error) {
	cmp.Or(s.Logger, slog.Default()).ErrorContext(r.Context(), message, "method", display.Short(r.Method), "path", display.Short(r.URL.Path), "cause", cause)
}

// Failed returns the problem for an error of a guard's store or, unless it
// matches one of package dlock's, for a mistake in the server's own code.
func Failed(err error) *problem.Details {
	p := problem.ForLock(&dlock.Error{Err: err})
	p.Err = err
	return p
}
