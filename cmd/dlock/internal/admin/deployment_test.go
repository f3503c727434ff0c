package admin_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/cmd/dlock/internal/admin"
	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/model"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/memtest"
	"github.com/go-dlock/dlock/internal/testenv/redistest"
	"github.com/go-dlock/dlock/internal/testenv/sqltest"
)

func init() { logging.Disable() }

// A deployment is a database, a lock store and perhaps a Redis, for instances to share.
type deployment struct {
	*testing.T
	cfg   admin.Config
	locks *memtest.Store
	redis string // its address, if the instances use it
	log   testenv.Transcript

	sharedRedis *redistest.Server
}

// onEveryDatabase runs each of tests on a new database of each kind.
func onEveryDatabase(t *testing.T, tests map[string]func(*deployment)) {
	rdb := redistest.Start(t)
	sqltest.Each(t, func(t *testing.T, server *sqltest.Server) {
		for name, test := range tests {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				d := &deployment{T: t, cfg: admin.DefaultConfig(), locks: memtest.NewStore(), sharedRedis: rdb}
				d.cfg.Database.Source, d.cfg.Database.PoolSize, d.cfg.AdminToken = server.NewDatabase(t), 8, "secret"
				d.cfg.Database.Timeout, d.cfg.Shop.OrderWait = testenv.Patience, testenv.Patience
				d.cfg.Shop.CancelUnpaid, d.cfg.Shop.WarmCache, d.cfg.Shop.Prune = shop.Schedule{}, shop.Schedule{}, shop.Schedule{}
				test(d)
			})
		}
	})
}

// withRedis has the instances that start from now on use one.
func (d *deployment) withRedis() *deployment {
	d.redis = d.sharedRedis.Addr
	return d
}

// sql runs a statement behind the service's back.
func (d *deployment) sql(statement string) {
	d.Helper()
	db := sqltest.Open(d, d.cfg.Database.Source)
	defer db.Close()
	_, err := db.ExecContext(d.Context(), statement)
	testenv.OK(d, err)
}

func (d *deployment) count(query string) (n int64) {
	d.Helper()
	db := sqltest.Open(d, d.cfg.Database.Source)
	defer db.Close()
	testenv.OK(d, db.QueryRowContext(d.Context(), query).Scan(&n))
	return n
}

// An instance is the service, and a caller of it.
type instance struct {
	*deployment
	router  *gin.Engine
	stop    func()
	headers http.Header
}

func (d *deployment) start() instance {
	d.Helper()
	conns := admin.Connections{
		Backend: admin.Backend{Scheme: "mem", Identity: "admin"}, Observers: admin.NewObservers(d.locks), Out: io.Discard, Log: d.log.Logger(),
		DemoClient: func(identity string) (*dlock.Client, error) {
			return dlock.New(d.locks.Memory, &dlock.Config{Identity: identity})
		},
	}
	conns.Locks = locktest.NewClient(d, d.locks, dlock.Config{Observers: conns.Observers.List()})
	if d.redis != "" {
		conns.Redis = redistest.Connect(d, &redis.Options{Addr: d.redis})
	}
	app, err := admin.Open(d.Context(), d.cfg, conns)
	testenv.OK(d, err)
	stop := sync.OnceFunc(func() { testenv.OK(d, app.Close()) })
	d.Cleanup(stop)
	return instance{d, app.Router(), stop, http.Header{"Authorization": {"Bearer secret"}}}
}

// shop starts an instance, with 5 of "tea" and 2 of "cup".
func (d *deployment) shop() instance {
	in := d.start()
	in.want(http.StatusOK, "PUT /products/tea", `{"name":"Tea","stock":5}`)
	in.want(http.StatusOK, "PUT /products/cup", `{"name":"Cup","stock":2}`)
	return in
}

func (in instance) with(header, value string) instance {
	in.headers = in.headers.Clone()
	in.headers.Set(header, value)
	return in
}

func (in instance) keyed(key string) instance { return in.with("Idempotency-Key", key) }

// send checks every response against the OpenAPI file. The route's path is under
// /api/v1, unless it starts with "/..".
func (in instance) send(route, body string) *httptest.ResponseRecorder {
	in.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, response := httptest.NewRequest(method, strings.TrimPrefix("/api/v1"+path, "/api/v1/.."), strings.NewReader(body)), httptest.NewRecorder()
	request.Header = in.headers.Clone()
	in.router.ServeHTTP(response, request)
	if err := checkAgainstSpec(request, body, response); err != nil {
		in.Errorf("%s answered %d %s, against the OpenAPI file: %v", route, response.Code, response.Body, err)
	}
	return response
}

func (in instance) want(status int, route, body string) string {
	in.Helper()
	response := in.send(route, body)
	testenv.Equal(in, route+" answered "+response.Body.String(), response.Code, status)
	return response.Body.String()
}

func decode[T any](t testing.TB, text string) (value T) {
	t.Helper()
	testenv.OK(t, json.Unmarshal([]byte(text), &value))
	return value
}

func get[T any](in instance, path string) T {
	in.Helper()
	return decode[T](in, in.want(http.StatusOK, "GET "+path, ""))
}

// list follows the pages of a list, whose path ends in "?" or "&".
func list[T any](in instance, path string) (items []T) {
	in.Helper()
	for cursor, more := "", true; more; more = cursor != "" {
		page := get[api.Page[T]](in, path+"after="+cursor)
		items, cursor = append(items, page.Items...), page.Next
	}
	return items
}

func (in instance) wantStock(tea, cup int64) {
	in.Helper()
	testenv.Equal(in, "tea and cups", [2]int64{get[model.Product](in, "/products/tea").Stock, get[model.Product](in, "/products/cup").Stock}, [2]int64{tea, cup})
}

const (
	order  = "POST /orders"
	oneTea = `{"items":[{"sku":"tea","quantity":1}]}`
)

// buy places an order under any strategy, and returns it once it is settled. One
// that is out of stock is rejected.
func (in instance) buy(body string) model.Order {
	in.Helper()
	response := in.send(order, body)
	if strings.Contains(response.Body.String(), "out-of-stock") {
		return model.Order{Status: model.Rejected}
	} else if response.Code >= http.StatusBadRequest {
		in.Errorf("an order was answered %s", response.Body)
		return model.Order{}
	}
	return in.awaitSettled(decode[model.Order](in, response.Body.String()))
}

// awaitSettled backs off, or many buyers' polls would take the CPU from the worker.
func (in instance) awaitSettled(o model.Order) model.Order {
	in.Helper()
	pause := 20 * time.Millisecond
	testenv.Await(in, "the order is settled", func() bool {
		if o.Status == model.Queued {
			time.Sleep(pause)
			pause = min(2*pause, 250*time.Millisecond)
			o = get[model.Order](in, "/orders/"+o.ID)
		}
		return o.Status != model.Queued
	})
	return o
}

// race runs n calls at once.
func race(n int, call func(i int)) {
	var callers sync.WaitGroup
	for i := range n {
		callers.Go(func() { call(i) })
	}
	callers.Wait()
}
