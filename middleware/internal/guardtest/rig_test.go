// Package guardtest tests the guards' middleware through both adapters.
package guardtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/guard/idempotency"
	"github.com/go-dlock/dlock/guard/ratelimit"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/fakeclock"
	"github.com/go-dlock/dlock/middleware/dlockgin"
	"github.com/go-dlock/dlock/middleware/dlockhttp"
	"github.com/go-dlock/dlock/middleware/problem"
)

func init() { gin.SetMode(gin.TestMode) }

// An option is the same one for each adapter, as a layer is the same middleware.
type (
	option struct {
		gin  dlockgin.Option
		http dlockhttp.Option
	}
	layer struct {
		gin  gin.HandlerFunc
		http func(http.Handler) http.Handler
	}
)

var (
	failOpen    = option{dlockgin.WithFailOpen(), dlockhttp.WithFailOpen()}
	keyRequired = option{dlockgin.WithKeyRequired(), dlockhttp.WithKeyRequired()}
	envelope    = option{
		dlockgin.WithErrorHandler(func(c *gin.Context, p *problem.Details) { c.String(http.StatusOK, "code %d", p.Status) }),
		dlockhttp.WithErrorHandler(func(w http.ResponseWriter, _ *http.Request, p *problem.Details) {
			_, _ = fmt.Fprint(w, "code ", p.Status)
		}),
	}
)

func proxies(entries ...string) option {
	return option{dlockgin.WithTrustedProxies(entries...), dlockhttp.WithTrustedProxies(entries...)}
}

func bodyLimit(n int64) option { return option{dlockgin.WithBodyLimit(n), dlockhttp.WithBodyLimit(n)} }

func caller(f func(*http.Request) (string, error)) option {
	return option{dlockgin.WithCaller(func(c *gin.Context) (string, error) { return f(c.Request) }), dlockhttp.WithCaller(f)}
}

func cost(f func(*http.Request) (int, error)) option {
	return option{dlockgin.WithCost(func(c *gin.Context) (int, error) { return f(c.Request) }), dlockhttp.WithCost(f)}
}

// labelled gives each request's lock the label "user", from the header of that name or else from fallback.
func labelled(fallback string) option {
	labels := func(r *http.Request) map[string]string {
		return map[string]string{"user": cmp.Or(r.Header.Get("User"), fallback)}
	}
	return option{dlockgin.WithLabels(func(c *gin.Context) map[string]string { return labels(c.Request) }), dlockhttp.WithLabels(labels)}
}

// A rig tests one adapter.
type rig struct {
	*testing.T
	onGin  bool
	log    testenv.Transcript
	router http.Handler
	runs   atomic.Int32
}

// run tests each adapter on a fake clock.
func run(t *testing.T, test func(*rig)) {
	runLive(t, func(r *rig) { fakeclock.Test(r.T, func(t *testing.T) { test(&rig{T: t, onGin: r.onGin}) }) })
}

func runLive(t *testing.T, test func(*rig)) {
	t.Run("gin", func(t *testing.T) { test(&rig{T: t, onGin: true}) })
	t.Run("http", func(t *testing.T) { test(&rig{T: t}) })
}

func (r *rig) split(opts []option) (forGin []dlockgin.Option, forHTTP []dlockhttp.Option) {
	for _, o := range append(opts, option{dlockgin.WithLogger(r.log.Logger()), dlockhttp.WithLogger(r.log.Logger())}) {
		forGin, forHTTP = append(forGin, o.gin), append(forHTTP, o.http)
	}
	return forGin, forHTTP
}

func (r *rig) rateLimit(limiter *ratelimit.Limiter, opts ...option) layer {
	g, h := r.split(opts)
	return layer{dlockgin.RateLimit(limiter, g...), dlockhttp.RateLimit(limiter, h...)}
}

func (r *rig) idempotent(store *idempotency.Store, opts ...option) layer {
	g, h := r.split(opts)
	return layer{dlockgin.Idempotent(store, g...), dlockhttp.Idempotent(store, h...)}
}

func (r *rig) debounce(window time.Duration, opts ...option) layer {
	g, h := r.split(opts)
	return layer{dlockgin.Debounce(r.store(), window, g...), dlockhttp.Debounce(r.store(), window, h...)}
}

func (r *rig) lock(client *dlock.Client, opts ...option) layer {
	return r.lockOn(client, dlockgin.Key("k"), dlockhttp.Key("k"), opts...)
}

func (r *rig) lockOn(client *dlock.Client, ginKey dlockgin.KeyFunc, httpKey dlockhttp.KeyFunc, opts ...option) layer {
	g, h := r.split(opts)
	return layer{dlockgin.Lock(client, ginKey, g...), dlockhttp.Lock(client, httpKey, h...)}
}

func (r *rig) limiter(limit ratelimit.Limit) *ratelimit.Limiter {
	limit.Name = "api"
	limiter, err := ratelimit.NewMemory(limit)
	testenv.OK(r, err)
	return limiter
}

const maxResult = 1 << 10

func (r *rig) store() *idempotency.Store {
	store, err := idempotency.NewMemory(&idempotency.Config{MaxResult: maxResult})
	testenv.OK(r, err)
	return store
}

// mount serves every path with layers and then handler. A nil one answers "run 1", "run 2" and so on.
func (r *rig) mount(handler http.HandlerFunc, layers ...layer) {
	counted := func(w http.ResponseWriter, req *http.Request) {
		if n := r.runs.Add(1); handler == nil {
			_, _ = fmt.Fprint(w, "run ", n)
		} else {
			handler(w, req)
		}
	}
	engine := gin.New()
	r.router = http.HandlerFunc(counted)
	for i, l := range slices.Backward(layers) {
		r.router = l.http(r.router)
		engine.Use(layers[len(layers)-1-i].gin)
	}
	engine.Any("/*path", gin.WrapF(counted))
	if r.onGin {
		r.router = engine
	}
}

// newRequest takes headers such as "Name: value", of which "Peer" sets the address.
func newRequest(line, body string, headers ...string) *http.Request {
	method, target, _ := strings.Cut(line, " ")
	req := httptest.NewRequest(method, target, strings.NewReader(body))
	for _, header := range headers {
		if name, value, _ := strings.Cut(header, ": "); name == "Peer" {
			req.RemoteAddr = value
		} else {
			req.Header.Add(name, value)
		}
	}
	return req
}

type answer struct {
	*httptest.ResponseRecorder
	t *testing.T
}

func (r *rig) serve(req *http.Request) answer {
	a := answer{httptest.NewRecorder(), r.T}
	r.router.ServeHTTP(a.ResponseRecorder, req)
	return a
}

func (r *rig) post(body string, headers ...string) answer {
	return r.serve(newRequest("POST /orders", body, headers...))
}

func (a answer) is(status int, body string) answer {
	a.t.Helper()
	testenv.Equal(a.t, "the answer", fmt.Sprint(a.Code, " ", a.Body), fmt.Sprint(status, " ", body))
	return a
}

func (a answer) isProblem(status int, problemType string) answer {
	a.t.Helper()
	var got problem.Details
	testenv.Equal(a.t, "the status of "+a.Body.String(), a.Code, status)
	testenv.OK(a.t, json.Unmarshal(a.Body.Bytes(), &got))
	testenv.Equal(a.t, "the type", got.Type, problemType)
	return a
}

func (a answer) has(name string, values ...string) answer {
	a.t.Helper()
	testenv.Equal(a.t, name, fmt.Sprintf("%q", a.Result().Header.Values(name)), fmt.Sprintf("%q", values))
	return a
}
