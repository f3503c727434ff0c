package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gin-gonic/gin"
	"golang.org/x/crypto/bcrypt"
	"gorm.io/driver/mysql"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/redistest"
	"github.com/go-dlock/dlock/internal/testenv/sqltest"
)

// An instance is a running app, with a user who has logged in to it.
type instance struct {
	*testing.T
	*app
	url, token string
	stop       func() error
}

func (in instance) send(route, form string, headers ...string) string {
	method, path, _ := strings.Cut(route, " ")
	request, _ := http.NewRequestWithContext(in.Context(), method, in.url+path, strings.NewReader(form))
	request.Header = http.Header{"Authorization": {"Bearer " + in.token}, "Content-Type": {"application/x-www-form-urlencoded"}, "Idempotency-Key": headers}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	var got envelope
	if err := json.NewDecoder(response.Body).Decode(&got); err != nil {
		return err.Error()
	}
	return fmt.Sprint(got.Code, " ", got.Msg)
}

func (in instance) want(route, form, answer string, headers ...string) {
	in.Helper()
	testenv.Equal(in, route, in.send(route, form, headers...), answer)
}

// onQuery has hook called before each of db's queries of the orders.
func onQuery(t *testing.T, db *gorm.DB) (hook *atomic.Pointer[func()]) {
	hook = new(atomic.Pointer[func()])
	testenv.OK(t, db.Callback().Query().Before("gorm:query").Register("test", func(tx *gorm.DB) {
		if call := hook.Load(); call != nil && tx.Statement.Table == "orders" {
			(*call)()
		}
	}))
	return hook
}

func TestRecipes(t *testing.T) {
	gin.SetMode(gin.TestMode)
	gin.DefaultWriter = new(testenv.Transcript)
	redis := redistest.Start(t)
	db, err := gorm.Open(mysql.New(mysql.Config{Conn: sqltest.Open(t, sqltest.StartMySQL(t).NewDatabase(t))}), &gorm.Config{Logger: logger.Discard})
	testenv.OK(t, err)
	hook := onQuery(t, db)
	beforeQuery := func(call func()) { hook.Store(&call) }
	start := func(name string) instance {
		a, err := newApp(t.Context(), db, redis.Client(t), []byte("secret"))
		testenv.OK(t, err)
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		testenv.OK(t, err)
		ctx, cancel := context.WithCancel(t.Context())
		served := make(chan error)
		go func() { served <- a.serve(ctx, listener) }()
		in := instance{T: t, app: a, url: "http://" + listener.Addr().String(), stop: sync.OnceValue(func() error { cancel(); return <-served })}
		t.Cleanup(func() { testenv.OK(t, in.stop()) })

		hash, _ := bcrypt.GenerateFromPassword([]byte("right"), bcrypt.MinCost)
		testenv.OK(t, db.Create(&user{Name: name, PasswordHash: hash}).Error)
		in.want("GET /summary", "", "401 The token is missing or wrong")
		in.token = strings.TrimPrefix(in.send("POST /login", "password=right&name="+name), "0 ")
		return in
	}
	li, wang := start("Li"), start("Wang")
	atOnce := func(times int, route string) {
		var callers sync.WaitGroup
		for i := range 8 {
			callers.Go(func() {
				for range times / 8 {
					[]instance{li, wang}[i%2].send(route, "")
				}
			})
		}
		callers.Wait()
	}

	// Stock
	li.want("POST /products/1/buy", "", "7 There is no such product", "k")
	testenv.OK(t, db.Create(&product{1, 50}).Error)
	busy := locktest.Take(t, wang.locks.Mutex("stock:1"))
	li.want("POST /products/1/buy", "", "409 Another request holds the lock", "k")
	testenv.OK(t, busy.Unlock())
	li.want("POST /products/1/buy", "", "0 Order 1", "k")
	li.want("POST /products/1/buy", "", "0 Order 1", "k")
	wang.want("POST /products/1/buy", "", "0 Order 2", "k")
	atOnce(80, "POST /products/1/buy")
	li.want("POST /products/001/buy", "", "7 It is sold out")

	// The cache
	var queries atomic.Int32
	beforeQuery(func() { queries.Add(1) })
	atOnce(16, "GET /summary")
	li.want("GET /summary", "", "0 50 orders")
	testenv.Equal(t, "rebuilds", queries.Load(), 1)

	// The login limit
	li.want("POST /login", "name=", "400 The request does not say who is calling")
	for _, last := range []string{"right", "wrong"} {
		for _, name := range []string{"li", "LI", "Li+", "lí"} {
			li.want("POST /login", "password=wrong&name="+name, "7 The name or the password is wrong")
		}
		wang.send("POST /login", "name=Li&password="+last)
	}
	li.want("POST /login", "name=Li&password=right", "429 Too many requests")

	// Jobs
	li.want("PUT /jobs/summarize", "spec=often", "7 There is no such job, or its schedule is malformed")
	for _, spec := range []string{"* * * * * *", "", "* * * * * *", ""} {
		li.want("PUT /jobs/summarize", "spec="+spec, "0 Saved")
		testenv.Await(t, "both follow", func() bool { return len(li.jobs.Cron.Entries())+len(wang.jobs.Cron.Entries()) == 2*min(len(spec), 1) })
		before := queries.Load()
		testenv.Await(t, "it runs", func() bool { return spec == "" || queries.Load() > before })
	}
	wang.want("POST /jobs/summarize/run", "", "0 Done")

	// An export, which outlasts the start of its instance's shutdown
	testenv.OK(t, errors.Join(li.jobs.Guard.Shutdown(t.Context()), wang.jobs.Guard.Shutdown(t.Context())))
	stopped := make(chan error, 1)
	beforeQuery(func() {
		go func() { stopped <- li.stop() }()
		if !testenv.Eventually(func() bool { return strings.Contains(li.send("GET /summary", ""), "refused") }) {
			t.Error("the server still takes requests")
		}
		if got := wang.send("POST /export", ""); got != "409 Li is running this export" {
			t.Error(got)
		}
	})
	testenv.Contains(t, li.send("POST /export", ""), `0 [{"ID":1,"ProductID":1,"Buyer":"Li"}`)
	testenv.OK(t, <-stopped)
	locktest.WantFree(t, wang.locks.Mutex("export"))
}
