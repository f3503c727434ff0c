// Admin is a small back end on Gin and GORM, with one recipe in each file.
// docs/recipes.md explains them. Start as many instances as you like:
//
//	DSN='user:password@tcp(localhost)/shop' JWT_SECRET=secret PORT=8081 go run ./examples/admin
package main

import (
	"cmp"
	"context"
	"errors"
	"log"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/redis/go-redis/v9"
	"github.com/robfig/cron/v3"
	"gorm.io/driver/mysql"
	"gorm.io/gorm"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver/dlockredis"
	"github.com/go-dlock/dlock/guard/cronlock"
	"github.com/go-dlock/dlock/guard/cronlock/robfiglock"
	"github.com/go-dlock/dlock/guard/idempotency"
	"github.com/go-dlock/dlock/guard/ratelimit"
	"github.com/go-dlock/dlock/guard/sqlfence/gormfence"
	"github.com/go-dlock/dlock/middleware/dlockgin"
)

type app struct {
	db     *gorm.DB
	rdb    *redis.Client
	secret []byte

	locks     *dlock.Client
	responses *idempotency.Store
	logins    *ratelimit.Limiter
	jobs      robfiglock.Scheduler
}

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if os.Getenv("DSN") == "" || os.Getenv("JWT_SECRET") == "" {
		return errors.New("set DSN to a MySQL or MariaDB database, and JWT_SECRET to a key that signs tokens")
	}
	db, err := gorm.Open(mysql.Open(os.Getenv("DSN")))
	if err != nil {
		return err
	}
	rdb := redis.NewClient(&redis.Options{Addr: cmp.Or(os.Getenv("REDIS_ADDR"), "localhost:6379")})
	defer rdb.Close() // last, since dlock releases its locks through it
	a, err := newApp(ctx, db, rdb, []byte(os.Getenv("JWT_SECRET")))
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:"+cmp.Or(os.Getenv("PORT"), "8080"))
	if err != nil {
		return err
	}
	return a.serve(ctx, listener)
}

func newApp(ctx context.Context, db *gorm.DB, rdb *redis.Client, secret []byte) (*app, error) {
	backend, err := dlockredis.New(rdb, nil)
	if err != nil {
		return nil, err
	}
	locks, err := dlock.New(backend, nil)
	if err != nil {
		return nil, err
	}
	responses, badStore := idempotency.NewRedis(rdb, nil)
	logins, badLimit := ratelimit.NewRedis(rdb, ratelimit.Limit{Name: "login", Rate: 5, Per: 15 * time.Minute})
	guard, badGuard := cronlock.NewRedis(locks, rdb, nil)
	migrated := locks.Mutex("migrate", dlock.WithWaitTimeout(time.Minute)).Do(ctx, func(ctx context.Context) error {
		return errors.Join(db.WithContext(ctx).AutoMigrate(&user{}, &product{}, &order{}, &job{}), gormfence.Install(ctx, db))
	})
	jobs := robfiglock.Scheduler{Cron: cron.New(cron.WithSeconds()), Guard: guard}
	return &app{db, rdb, secret, locks, responses, logins, jobs}, errors.Join(badStore, badLimit, badGuard, migrated)
}

func (a *app) routes() *gin.Engine {
	router := gin.Default()
	router.POST("/login", a.loginLimit(), a.login)

	api := router.Group("/", a.authenticate)
	api.POST("/products/:id/buy", dlockgin.Idempotent(a.responses, inEnvelopes, byUser, keepUnlessRefused), a.buy)
	api.POST("/export", a.exportLock(), a.export)
	api.GET("/summary", a.summary)
	api.PUT("/jobs/:name", dlockgin.Debounce(a.responses, 3*time.Second, inEnvelopes, byUser, keepUnlessRefused), a.editJob)
	api.POST("/jobs/:name/run", a.runJob)
	return router
}
