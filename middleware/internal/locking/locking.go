// Package locking runs an HTTP handler under a lock, for dlockgin and dlockhttp.
package locking

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/internal/lockkey"
	"github.com/go-dlock/dlock/middleware/internal/route"
	"github.com/go-dlock/dlock/middleware/problem"
)

// A Route locks the requests of one use of the middleware.
type Route struct {
	client     *dlock.Client
	shareReads bool
	settings   route.Settings
	invalid    error // fails every request, since none may run unlocked
}

// NewRoute returns a Route. With shareReads, GET and HEAD take the read lock.
func NewRoute(client *dlock.Client, shareReads bool, s route.Settings) *Route {
	if s.Wait > 0 {
		s.LockOptions = slices.Concat([]dlock.Option{dlock.WithWaitTimeout(s.Wait)}, s.LockOptions)
	}
	return &Route{client: client, shareReads: shareReads, settings: s, invalid: check(client, s)}
}

func check(client *dlock.Client, s route.Settings) error {
	switch {
	case client == nil:
		return errors.New("the dlock client is nil")
	case s.Wait < 0:
		return fmt.Errorf("a wait of %v is negative", s.Wait)
	}
	// An ended context does no I/O, so this checks the options alone.
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	if _, err := client.Mutex("options", s.LockOptions...).TryLock(ended); errors.Is(err, dlock.ErrInvalid) {
		return errors.Unwrap(err)
	}
	return s.Check()
}

// A Handler does a request's work. It must ask gate before it starts the response.
type Handler func(ctx context.Context, gate *Gate)

// Serve runs handler under the lock on the key that keyOf reads from r. It
// returns the problem to answer with, or nil if the answer is the handler's.
// labelsOf may be nil.
func (rt *Route) Serve(header http.Header, r *http.Request, keyOf func() (string, error), labelsOf func() (map[string]string, error), handler Handler) *problem.Details {
	return rt.settings.Refuse(header, r, rt.serve(header, r, keyOf, labelsOf, handler))
}

func (rt *Route) serve(header http.Header, r *http.Request, keyOf func() (string, error), labelsOf func() (map[string]string, error), handler Handler) *problem.Details {
	key, refusal := rt.keyOf(r, keyOf)
	if refusal != nil {
		return refusal
	}
	opts := rt.settings.LockOptions
	if labels, err := ask(rt, r, labelsOf); err != nil {
		return route.Unanswered(err, problem.TypeBadKey, badKeyTitle)
	} else if labels != nil {
		opts = append(slices.Clip(opts), dlock.WithLabels(labels))
	}
	lease, err := rt.acquire(r, rt.client.RWMutex(key, opts...))
	if err != nil {
		return problem.ForLock(err)
	}
	return rt.run(header, r, lease, rt.settings.Wait > 0, handler)
}

const badKeyTitle = "The request does not say what to lock"

func (rt *Route) keyOf(r *http.Request, keyOf func() (string, error)) (string, *problem.Details) {
	if rt.invalid != nil {
		return "", route.Failed(rt.invalid)
	} else if keyOf == nil {
		return "", route.Failed(errors.New("the key function is nil"))
	}
	key, err := ask(rt, r, keyOf)
	if err == nil {
		err = lockkey.Check(key) // so that any later ErrInvalid is the server's mistake
	}
	if err != nil {
		return "", route.Unanswered(err, problem.TypeBadKey, badKeyTitle)
	}
	return key, nil
}

// ask calls one of the user's functions, unless it is nil.
func ask[T any](rt *Route, r *http.Request, question func() (T, error)) (none T, _ error) {
	if question == nil {
		return none, nil
	}
	return route.Ask(r, rt.settings.BodyLimit, question)
}

// run calls handler under lease, which it unlocks. othersWait means that the
// caller's next request would wait in line for a release that is still on its way.
func (rt *Route) run(header http.Header, r *http.Request, lease *dlock.Lease, othersWait bool, handler Handler) (refusal *problem.Details) {
	gate := newGate(lease, header)
	defer func() {
		unlock := lease.Unlock
		if gate.started && othersWait { // the release can no longer change the response, which would wait for it
			unlock = lease.UnlockAsync
		}
		if err := unlock(); errors.Is(err, dlock.ErrLost) {
			rt.settings.Log(r, "dlock: request lost its lock", err)
			if gate.retract() {
				refusal = problem.ForLock(err)
			}
		}
	}()
	handler(lease.Context(r.Context()), gate)
	return nil
}

func (rt *Route) acquire(r *http.Request, rw *dlock.RWMutex) (*dlock.Lease, error) {
	locker := rw.Writer()
	if rt.shareReads && (r.Method == http.MethodGet || r.Method == http.MethodHead) {
		locker = rw.Reader()
	}
	if rt.settings.Wait == 0 {
		return locker.TryLock(r.Context())
	}
	return locker.Lock(r.Context())
}

// Join returns the server's part of a key, followed by the request's. A fault in
// the first is the server's mistake, and not a bad request.
func Join(fixed, fromRequest string) (string, error) {
	if err := lockkey.Check(fixed); err != nil && (fixed != "" || fromRequest == "") {
		return "", route.Failed(err)
	}
	return fixed + fromRequest, nil
}
