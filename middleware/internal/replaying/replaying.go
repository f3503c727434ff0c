// Package replaying runs an HTTP handler once and replays its response to
// repeats, for dlockgin and dlockhttp.
package replaying

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/guard/idempotency"
	"github.com/go-dlock/dlock/internal/refusal"
	"github.com/go-dlock/dlock/middleware/internal/route"
	"github.com/go-dlock/dlock/middleware/problem"
)

// A Route keeps the responses of one use of the middleware.
type Route struct {
	store    *idempotency.Store
	window   time.Duration // 0: requests are known by their Idempotency-Key
	settings route.Settings
	invalid  error
}

// ByKey returns a Route on which a repeat is a request with the same Idempotency-Key.
func ByKey(store *idempotency.Store, s route.Settings) *Route {
	if store == nil {
		return &Route{settings: s, invalid: errors.New("the idempotency store is nil")}
	}
	return &Route{store: store, settings: s, invalid: s.Check()}
}

// ByContent returns a Route on which a repeat is the caller's latest request again, within window.
func ByContent(store *idempotency.Store, window time.Duration, s route.Settings) *Route {
	rt := ByKey(store, s)
	rt.window = window
	if window < 100*time.Millisecond {
		rt.invalid = fmt.Errorf("a window of %v is under 100ms; is its unit missing?", window)
	}
	return rt
}

// Covers reports whether r needs [Route.Serve]. If not, it goes straight on.
func (rt *Route) Covers(r *http.Request) bool {
	switch r.Method {
	case http.MethodGet, http.MethodHead, http.MethodOptions:
		return false
	}
	return rt.invalid != nil || rt.window > 0 || rt.settings.KeyRequired || len(r.Header[keyHeader]) > 0
}

// A Handler does a request's work. It must tell recorder of all that it writes.
type Handler func(ctx context.Context, recorder *Recorder)

// Serve runs handler, or writes the response that it gave before, or returns
// the problem to answer with. callerOf may be nil.
func (rt *Route) Serve(w http.ResponseWriter, r *http.Request, callerOf func() (string, error), handler Handler) *problem.Details {
	return rt.settings.Refuse(w.Header(), r, rt.serve(w, r, callerOf, handler))
}

func (rt *Route) serve(w http.ResponseWriter, r *http.Request, callerOf func() (string, error), handler Handler) *problem.Details {
	if rt.invalid != nil {
		return route.Failed(rt.invalid)
	}
	request, unidentified := rt.identify(r, callerOf)
	if unidentified != nil {
		return unidentified
	}
	ctx, cancel := outlivingCaller(r.Context())
	defer cancel()
	ctx, note := refusal.WithNote(ctx)

	ran := false
	stored, _, err := rt.store.Do(ctx, request, func(ctx context.Context) ([]byte, error) {
		ran = true
		recorder := newRecorder(w.Header(), rt.store.MaxResult(), func() {
			context.AfterFunc(r.Context(), cancel) // or an endless stream would never end
		})
		handler(withAttempt(ctx), recorder)
		recorder.Start(http.StatusOK)
		if attempt, _ := idempotency.FromContext(ctx); attempt.Forgotten() || rt.didNothing(recorder, note) {
			idempotency.Forget(ctx)
			idempotency.Forget(r.Context()) // earlier middleware may be keeping the same response
		} else if recorder.abandoned {
			return nil, idempotency.ErrNotKept
		}
		return recorder.copied, nil
	})
	isRepeat := err == nil || errors.Is(err, idempotency.ErrInFlight) || errors.Is(err, idempotency.ErrNotKept)
	switch {
	case ran:
		if errors.Is(err, dlock.ErrLost) {
			rt.settings.Log(r, "dlock: request lost its record, so a repeat may have run too", err)
		}
		return nil
	case isRepeat && rt.window > 0 && rt.settings.RefuseRepeats:
		return &problem.Details{
			Type: problem.TypeRepeated, Status: http.StatusConflict, Title: "The same request has just been sent", Detail: "It was not run again.", Err: err,
		}
	case err != nil:
		return repeatProblem(err)
	default:
		return replay(w, r, stored)
	}
}

// didNothing reports whether a response says that the request can safely run again.
func (rt *Route) didNothing(recorder *Recorder, note *refusal.Note) bool {
	isPlainSuccess := recorder.status > http.StatusOK && recorder.status < http.StatusMultipleChoices // an envelope has 200
	switch {
	case note.Lost.Load():
		return false
	case recorder.invitesRetry, note.Reported.Load() && !isPlainSuccess:
		return true
	case recorder.abandoned || rt.settings.KeepIf == nil:
		return false
	}
	kept, err := parseResponse(recorder.copied)
	return err == nil && kept.decode() && !rt.settings.KeepIf(kept.status, kept.header, kept.body)
}

// outlivingCaller keeps a handler going when its caller hangs up. That is just
// when a repeat will come, and it should find an outcome, not a cancellation.
func outlivingCaller(request context.Context) (context.Context, context.CancelFunc) {
	ctx, detach := dlock.Detach(request)
	deadline, limited := request.Deadline()
	if !limited {
		return ctx, detach
	}
	ctx, cancel := context.WithDeadline(ctx, deadline)
	return ctx, func() { cancel(); detach() }
}

func repeatProblem(err error) *problem.Details {
	p := &problem.Details{Err: err}
	switch {
	case errors.Is(err, idempotency.ErrInFlight):
		p.Type, p.Status, p.RetryAfter = problem.TypeInFlight, http.StatusConflict, time.Second
		p.Title, p.Detail = "The same request is still running", "Send it again later, to get its response."
	case errors.Is(err, idempotency.ErrMismatch):
		p.Type, p.Status = problem.TypeKeyReused, http.StatusUnprocessableEntity
		p.Title, p.Detail = "The Idempotency-Key was used for another request", "Nothing was done. Use a new key for each new request."
	case errors.Is(err, idempotency.ErrNotKept):
		p.Type, p.Status = problem.TypeResponseNotKept, http.StatusGone
		p.Title, p.Detail = "The request has run, but its response was not kept", "It was not run again."
	default:
		return route.Failed(err)
	}
	return p
}
