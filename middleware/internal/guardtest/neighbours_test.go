package guardtest

import (
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/go-dlock/dlock/guard/idempotency"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/middleware/problem"
)

// precede runs earlier ahead of what is mounted.
func (r *rig) precede(earlier http.HandlerFunc) {
	mounted := r.router
	r.router = http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		earlier(w, req)
		mounted.ServeHTTP(w, req)
	})
}

func TestFormsThatWereParsedEarlierAreToldApart(t *testing.T) {
	run(t, func(r *rig) {
		const form = "Content-Type: application/x-www-form-urlencoded"
		r.mount(nil, r.debounce(time.Second))
		r.precede(func(_ http.ResponseWriter, req *http.Request) { req.PostFormValue("csrf") })
		r.post("text=first", form).is(http.StatusOK, "run 1")
		r.post("text=other", form).is(http.StatusOK, "run 2")
		r.post("text=first", form).is(http.StatusOK, "run 1")
	})
}

func TestBodyThatWasUsedUpEarlierIsAnError(t *testing.T) {
	run(t, func(r *rig) {
		r.mount(nil, r.debounce(time.Second))
		r.precede(func(_ http.ResponseWriter, req *http.Request) { _, _ = io.Copy(io.Discard, req.Body) })
		r.post("{}").isProblem(http.StatusInternalServerError, problem.TypeMisconfigured)
		testenv.Contains(r, r.log.String(), "earlier middleware has read")
		r.post("").is(http.StatusOK, "run 1")
	})
}

func TestPathsThatWereStrippedAlikeAreToldApart(t *testing.T) {
	run(t, func(r *rig) {
		r.mount(nil, r.debounce(time.Second))
		r.precede(func(_ http.ResponseWriter, req *http.Request) { req.URL.Path = "/7" })
		r.serve(newRequest("DELETE /users/7", "")).is(http.StatusOK, "run 1")
		r.serve(newRequest("DELETE /posts/7", "")).is(http.StatusOK, "run 2")
	})
}

func TestHeaderThatTheHandlerDeletedIsNotInARepeat(t *testing.T) {
	run(t, func(r *rig) {
		r.mount(func(w http.ResponseWriter, _ *http.Request) { w.Header().Del("Cache-Control") }, r.idempotent(r.store()))
		r.precede(func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Cache-Control", "public") })
		r.post("", key)
		r.post("", key).has(replayed, "true").has("Cache-Control").has("")
	})
}

func TestForgetReachesEveryMiddlewareThatKeepsTheResponse(t *testing.T) {
	run(t, func(r *rig) {
		r.mount(func(_ http.ResponseWriter, req *http.Request) { idempotency.Forget(req.Context()) }, r.idempotent(r.store()), r.debounce(time.Second))
		r.post("", key)
		r.post("", key)
		testenv.Equal(r, "runs", r.runs.Load(), 2)
	})
}
