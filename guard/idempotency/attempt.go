package idempotency

import (
	"context"
	"sync/atomic"

	"github.com/go-dlock/dlock/guard/internal/state"
)

// An Attempt is a run of the work for a key.
type Attempt struct {
	// ID stands for the key, with its caller and route under the middleware, and
	// Fingerprint for the payload. Each is 22 ASCII characters, and case-sensitive.
	// Under Debounce, ID stands for the request's content, and so comes again.
	ID, Fingerprint string

	forgotten atomic.Bool
	record    state.Table // that has its running record
}

type attemptKey struct{}

// FromContext returns the innermost attempt whose work was given ctx.
func FromContext(ctx context.Context) (*Attempt, bool) {
	a, found := ctx.Value(attemptKey{}).(*Attempt)
	return a, found
}

// Forget declares that the work which was given ctx has done nothing that a
// repeat would do twice. Its result is not kept, and its key is usable again.
// That goes for the innermost attempt alone. Outside any, Forget has no effect.
func Forget(ctx context.Context) {
	if a, found := FromContext(ctx); found {
		a.forgotten.Store(true)
	}
}

// Forgotten reports whether the work has called [Forget].
func (a *Attempt) Forgotten() bool { return a.forgotten.Load() }
