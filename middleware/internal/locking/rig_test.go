package locking_test

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/fakeclock"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/memtest"
	"github.com/go-dlock/dlock/middleware/dlockgin"
	"github.com/go-dlock/dlock/middleware/dlockhttp"
	"github.com/go-dlock/dlock/middleware/problem"
)

func init() { gin.SetMode(gin.TestMode) }

// A setup describes one locked route, /items/{id}, for either adapter.
type setup struct {
	readWrite   bool
	param       string                              // default "id"; the key is "item:" and its value
	key         func(*http.Request) (string, error) // replaces param
	wait        *time.Duration
	bodyLimit   *int64
	maxWaiters  int
	lockOptions []dlock.Option
	refuse      func(http.ResponseWriter, *problem.Details)
}

// A rig tests one adapter on a fake clock.
type rig struct {
	*testing.T
	store         *memtest.Store
	client, rival *dlock.Client
	log           testenv.Transcript
	mount         func(*rig, setup, http.HandlerFunc) http.Handler
}

func run(t *testing.T, test func(*rig)) {
	for name, mount := range map[string]func(*rig, setup, http.HandlerFunc) http.Handler{"gin": mountGin, "http": mountHTTP} {
		t.Run(name, func(t *testing.T) {
			fakeclock.Test(t, func(t *testing.T) {
				r := &rig{T: t, store: memtest.NewStore(), mount: mount}
				r.client = locktest.NewClient(t, r.store, dlock.Config{})
				r.rival = locktest.NewClient(t, r.store.Memory, dlock.Config{})
				test(r)
			})
		})
	}
}

func mountGin(r *rig, s setup, handler http.HandlerFunc) http.Handler {
	lock, key := dlockgin.Lock, dlockgin.Param("item:", cmp.Or(s.param, "id"))
	opts := []dlockgin.Option{dlockgin.WithLogger(r.log.Logger()), dlockgin.WithLockOptions(s.lockOptions...)}
	if s.maxWaiters > 0 {
		opts = append(opts, dlockgin.WithMaxWaiters(s.maxWaiters))
	}
	if s.readWrite {
		lock = dlockgin.ReadWrite
	}
	if s.key != nil {
		key = func(c *gin.Context) (string, error) { return s.key(c.Request) }
	}
	if s.wait != nil {
		opts = append(opts, dlockgin.WithWait(*s.wait))
	}
	if s.bodyLimit != nil {
		opts = append(opts, dlockgin.WithBodyLimit(*s.bodyLimit))
	}
	if s.refuse != nil {
		opts = append(opts, dlockgin.WithErrorHandler(func(c *gin.Context, p *problem.Details) { s.refuse(c.Writer, p) }))
	}
	router := gin.New()
	router.Group("/items", lock(r.client, key, opts...)).Any("/:id", gin.WrapF(handler))
	return router
}

func mountHTTP(r *rig, s setup, handler http.HandlerFunc) http.Handler {
	lock, key := dlockhttp.Lock, dlockhttp.Param("item:", cmp.Or(s.param, "id"))
	opts := []dlockhttp.Option{dlockhttp.WithLogger(r.log.Logger()), dlockhttp.WithLockOptions(s.lockOptions...)}
	if s.maxWaiters > 0 {
		opts = append(opts, dlockhttp.WithMaxWaiters(s.maxWaiters))
	}
	if s.readWrite {
		lock = dlockhttp.ReadWrite
	}
	if s.key != nil {
		key = s.key
	}
	if s.wait != nil {
		opts = append(opts, dlockhttp.WithWait(*s.wait))
	}
	if s.bodyLimit != nil {
		opts = append(opts, dlockhttp.WithBodyLimit(*s.bodyLimit))
	}
	if s.refuse != nil {
		opts = append(opts, dlockhttp.WithErrorHandler(func(w http.ResponseWriter, _ *http.Request, p *problem.Details) { s.refuse(w, p) }))
	}
	mux := http.NewServeMux()
	mux.Handle("/items/{id}", lock(r.client, key, opts...)(handler))
	return mux
}

// put sends one PUT /items/7 through a new route.
func (r *rig) put(s setup, body string, handler http.HandlerFunc) *http.Response {
	defer fakeclock.Wait() // for a release that the response did not wait for
	return send(r.Context(), r.mount(r, s, handler), http.MethodPut, body)
}

func send(ctx context.Context, router http.Handler, method, body string) *http.Response {
	recorder := httptest.NewRecorder()
	recorder.Header().Set("X-Request-Id", "set by earlier middleware")
	router.ServeHTTP(recorder, httptest.NewRequestWithContext(ctx, method, "/items/7", strings.NewReader(body)))
	return recorder.Result()
}

func (r *rig) mustNotRun(http.ResponseWriter, *http.Request) { r.Error("the handler ran") }

func answerOK(http.ResponseWriter, *http.Request) {}

func (r *rig) body(response *http.Response) string {
	body, err := io.ReadAll(response.Body)
	testenv.OK(r, err)
	return string(body)
}

// wantProblem returns the problem's detail.
func (r *rig) wantProblem(response *http.Response, status int, problemType string) string {
	r.Helper()
	var got problem.Details
	testenv.Equal(r, "status", response.StatusCode, status)
	testenv.Equal(r, "Content-Type", response.Header.Get("Content-Type"), "application/problem+json")
	testenv.OK(r, json.Unmarshal([]byte(r.body(response)), &got))
	testenv.Equal(r, "type", got.Type, problemType)
	testenv.Equal(r, "status in the body", got.Status, status)
	return got.Detail
}
