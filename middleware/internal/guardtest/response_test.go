package guardtest

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/middleware/problem"
)

func TestRepeatGetsTheHandlersHeadersButNoCookie(t *testing.T) {
	run(t, func(r *rig) {
		r.mount(func(w http.ResponseWriter, _ *http.Request) {
			w.Header()["Link"] = []string{"<a>", "<b>; title=\"\xff&=\""}
			w.Header()["set-cookie"] = []string{"other=secret"}
			http.SetCookie(w, &http.Cookie{Name: "session", Value: "secret"})
			w.WriteHeader(http.StatusCreated)
			_, _ = io.WriteString(w, "one\n")
			w.Header().Set("Too-Late", "1")
			_ = http.NewResponseController(w).Flush()
			_, _ = w.Write([]byte{0, 0xff})
		}, r.idempotent(r.store()))
		inner, requests := r.router, ""
		r.router = http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			requests += "I"
			w.Header().Set("Request-Id", requests)
			inner.ServeHTTP(w, req)
		})

		r.post("", key).is(http.StatusCreated, "one\n\x00\xff").has("Set-Cookie", "session=secret")
		repeat := r.post("", key).is(http.StatusCreated, "one\n\x00\xff")
		repeat.has("Link", "<a>", "<b>; title=\"\xff&=\"").has("Request-Id", "II").has(replayed, "true")
		testenv.Equal(r, "headers beside those", len(repeat.Header())-3-len(repeat.Header()["Content-Type"]), 0)
	})
}

func TestResponseThatIsTooLargeIsSentWholeAndNeverMadeAgain(t *testing.T) {
	run(t, func(r *rig) {
		large := strings.Repeat("x", maxResult)
		r.mount(echo, r.idempotent(r.store()))
		r.post(large, key).is(http.StatusOK, large)
		time.Sleep(time.Hour)
		r.post(large, key).isProblem(http.StatusGone, problem.TypeResponseNotKept)
	})
}

// A goneWriter is the response to a caller who has hung up.
type goneWriter struct{ *httptest.ResponseRecorder }

func (goneWriter) Write([]byte) (int, error) { return 0, io.ErrClosedPipe }
func (goneWriter) FlushError() error         { return io.ErrClosedPipe }

func (r *rig) postAndHangUp() {
	gone, hangUp := context.WithCancel(r.Context())
	hangUp()
	r.router.ServeHTTP(goneWriter{httptest.NewRecorder()}, newRequest("POST /orders", "", key).WithContext(gone))
}

func TestCallerWhoHungUpGetsTheWholeResponseOnARepeat(t *testing.T) {
	run(t, func(r *rig) {
		r.mount(func(w http.ResponseWriter, req *http.Request) {
			for range 3 {
				time.Sleep(time.Second)
				if _, err := io.WriteString(w, "part "); errors.Join(err, http.NewResponseController(w).Flush(), req.Context().Err()) != nil {
					return
				}
			}
		}, r.idempotent(r.store()))
		r.postAndHangUp()
		r.post("", key).is(http.StatusOK, "part part part ").has(replayed, "true")
	})
}

func TestEndlessStreamEndsWithItsCaller(t *testing.T) {
	run(t, func(r *rig) {
		r.mount(func(w http.ResponseWriter, req *http.Request) {
			for ; req.Context().Err() == nil; time.Sleep(time.Second) {
				_, _ = io.WriteString(w, "event")
			}
		}, r.idempotent(r.store()))
		r.postAndHangUp()
		r.post("", key).isProblem(http.StatusGone, problem.TypeResponseNotKept)
	})
}

func TestWhatOnlyARealConnectionCanDo(t *testing.T) {
	runLive(t, func(r *rig) {
		r.mount(func(w http.ResponseWriter, req *http.Request) {
			if req.URL.Path == "/copied" {
				w.WriteHeader(http.StatusEarlyHints)
				w.WriteHeader(http.StatusCreated)
				_, _ = io.Copy(w, io.LimitReader(strings.NewReader("copied"), 99))
			} else if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
				_, _ = io.WriteString(conn, "HTTP/1.0 200 OK\r\n\r\nraw")
				_ = conn.Close()
			}
		}, r.idempotent(r.store()))
		served := make(chan struct{}, 1)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			r.router.ServeHTTP(w, req)
			served <- struct{}{}
		}))
		defer server.Close()
		repeat := func(path string) answer {
			first, _ := http.NewRequestWithContext(r.Context(), http.MethodPost, server.URL+path, nil)
			first.Header.Set("Idempotency-Key", "k")
			response, err := server.Client().Do(first)
			testenv.OK(r, err)
			defer response.Body.Close()
			testenv.Receive(r, served)
			return r.serve(newRequest("POST "+path, "", key, "Peer: 127.0.0.1:1"))
		}
		repeat("/copied").is(http.StatusCreated, "copied").has(replayed, "true")
		repeat("/hijacked").isProblem(http.StatusGone, problem.TypeResponseNotKept)
	})
}

func TestGinsOwnWaysToAnswer(t *testing.T) {
	r, router := &rig{T: t}, gin.New()
	r.router = router
	answerErrors := func(c *gin.Context) {
		c.Next()
		if len(c.Errors) > 0 {
			c.String(http.StatusBadGateway, "failed")
		}
	}
	router.Use(answerErrors, r.idempotent(r.store()).gin, func(*gin.Context) { r.runs.Add(1) })
	router.POST("/json", func(c *gin.Context) { c.JSON(http.StatusCreated, 7) })
	router.POST("/abort", func(c *gin.Context) { c.AbortWithStatus(http.StatusForbidden) })
	router.POST("/error", func(c *gin.Context) { _ = c.Error(io.EOF) })
	router.POST("/orders", func(c *gin.Context) {
		parts := 0
		c.Stream(func(w io.Writer) bool {
			parts++
			_, _ = io.WriteString(w, "part ")
			return parts < 3
		})
	})

	twice := func(path string) answer {
		r.serve(newRequest("POST "+path, "", key))
		return r.serve(newRequest("POST "+path, "", key))
	}
	twice("/json").is(http.StatusCreated, "7").has("Content-Type", "application/json; charset=utf-8")
	twice("/abort").is(http.StatusForbidden, "")
	twice("/error").isProblem(http.StatusGone, problem.TypeResponseNotKept)
	r.postAndHangUp()
	r.post("", key).is(http.StatusOK, "part part part ")
	testenv.Equal(t, "runs", r.runs.Load(), 4)
}
