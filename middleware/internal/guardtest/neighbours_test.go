package guardtest

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver/dlockmem"
	"github.com/go-dlock/dlock/guard/idempotency"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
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
		r.post("text=other", form).is(http.StatusOK, "run 2")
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

// A timedOut writer is what gin-contrib/timeout gives a handler that is late: it
// drops the handler's response, and reports the status of its own.
type timedOut struct {
	gin.ResponseWriter
	header http.Header
	late   bool
}

func (w *timedOut) Header() http.Header     { return w.header }
func (*timedOut) WriteHeader(int)           {}
func (*timedOut) Write([]byte) (int, error) { return 0, nil }
func (w *timedOut) Written() bool           { return w.late }

func (w *timedOut) Status() int {
	if w.late {
		return http.StatusRequestTimeout
	}
	return http.StatusOK
}

func TestLateAnswerIsReplayedAsTheHandlerGaveIt(t *testing.T) {
	for want, answer := range map[int]gin.HandlerFunc{
		http.StatusCreated:  func(c *gin.Context) { c.String(http.StatusCreated, "made") },
		http.StatusOK:       func(c *gin.Context) { _, _ = c.Writer.WriteString("made") },
		http.StatusAccepted: func(c *gin.Context) { c.Status(http.StatusAccepted) },
	} {
		r, router, first := &rig{T: t}, gin.New(), &timedOut{header: http.Header{}}
		r.router = router
		router.POST("/orders", func(c *gin.Context) {
			if !first.late {
				first.ResponseWriter, c.Writer = c.Writer, first
			}
		}, r.idempotent(r.store()).gin, func(*gin.Context) { first.late = true }, answer)
		r.post("", key)
		testenv.Equal(t, "the repeat's status", r.post("", key).has(replayed, "true").Code, want)
	}
}

func TestUploadLeavesNoTemporaryFile(t *testing.T) {
	runLive(t, func(r *rig) {
		temporary := r.TempDir()
		r.Setenv("TMPDIR", temporary)
		files := func() int {
			entries, _ := os.ReadDir(temporary)
			return len(entries)
		}
		r.mount(func(_ http.ResponseWriter, req *http.Request) {
			testenv.OK(r, req.ParseMultipartForm(1))
			testenv.Equal(r, "files in the handler", files(), 1)
		}, r.idempotent(r.store()), r.debounce(time.Second), r.lock(locktest.NewClient(r, dlockmem.New(), dlock.Config{})))
		server := httptest.NewServer(r.router)
		defer server.Close()

		const form = "--b\r\nContent-Disposition: form-data; name=f; filename=f\r\n\r\nlarge\r\n--b--\r\n"
		upload, _ := http.NewRequestWithContext(r.Context(), http.MethodPost, server.URL, strings.NewReader(form))
		upload.Header = http.Header{"Idempotency-Key": {"k"}, "Content-Type": {"multipart/form-data; boundary=b"}}
		response, err := server.Client().Do(upload)
		testenv.OK(r, err)
		testenv.OK(r, response.Body.Close())
		testenv.Equal(r, "runs", r.runs.Load(), 1)
		testenv.Await(r, "the file has gone", func() bool { return files() == 0 })
	})
}

func TestEarlierMiddlewareSeesWhatTheHandlerDidToItsRequest(t *testing.T) {
	run(t, func(r *rig) {
		r.mount(func(_ http.ResponseWriter, req *http.Request) {
			req.PostFormValue("name")
			req.SetPathValue("id", "7")
			req.RemoteAddr = "changed"
		}, r.idempotent(r.store()), r.lock(locktest.NewClient(r, dlockmem.New(), dlock.Config{})))
		req := newRequest("POST /", "name=Li", key, "Content-Type: application/x-www-form-urlencoded")
		r.serve(req)
		testenv.Equal(r, "what is seen", req.PostForm.Get("name")+" "+req.PathValue("id")+" "+req.RemoteAddr, "Li 7 changed")
		testenv.OK(r, req.Context().Err())
	})
}
