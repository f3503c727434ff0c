// Editor is a small app on Gin and GORM in which one person at a time edits an
// article. It has a sign-in of its own, and dlock's console inside it. Its locks
// are in its SQLite file, so it needs no server. Start two instances:
//
//	JWT_SECRET=secret PORT=8081 go run ./examples/editor
//	JWT_SECRET=secret PORT=8082 go run ./examples/editor
//
// Then sign in as ann, li or boss, with the password "example".
package main

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"io/fs"
	"log"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/glebarez/sqlite"
	"gorm.io/gorm"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/console"
	"github.com/go-dlock/dlock/console/consolegin"
	"github.com/go-dlock/dlock/driver/dlocksql"
	"github.com/go-dlock/dlock/guard/sqlfence/gormfence"
	"github.com/go-dlock/dlock/middleware/dlockgin"
)

//go:embed static
var embedded embed.FS

type app struct {
	db     *gorm.DB
	locks  *dlock.Client
	secret []byte
}

func main() { log.Fatal(run()) }

func run() error {
	if os.Getenv("JWT_SECRET") == "" {
		return errors.New("set JWT_SECRET to a key that signs tokens, the same for every instance")
	}
	a, err := open(context.Background(), []byte(os.Getenv("JWT_SECRET")))
	if err != nil {
		return err
	}
	router, err := a.routes()
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:"+cmp.Or(os.Getenv("PORT"), "8080"))
	if err != nil {
		return err
	}
	log.Print("Listening on http://", listener.Addr())
	return router.RunListener(listener)
}

func open(ctx context.Context, secret []byte) (*app, error) {
	db, err := gorm.Open(sqlite.Open("editor.db?_pragma=journal_mode(WAL)&_pragma=busy_timeout(5000)&_txlock=immediate"))
	if err != nil {
		return nil, err
	}
	pool, err := db.DB()
	if err != nil {
		return nil, err
	}
	backend, err := dlocksql.New(pool, nil)
	if err != nil {
		return nil, err
	}
	locks, err := dlock.New(backend, nil)
	if err != nil {
		return nil, err
	}
	return &app{db, locks, secret}, locks.Mutex("migrate").Do(ctx, func(ctx context.Context) error {
		return errors.Join(db.AutoMigrate(&user{}, &article{}), gormfence.Install(ctx, db), addUsers(db),
			db.Attrs(article{Text: "Once upon a time."}).FirstOrCreate(&article{ID: 1}).Error)
	})
}

func (a *app) routes() (*gin.Engine, error) {
	router := gin.Default()
	files, _ := fs.Sub(embedded, "static") // the name is valid
	router.NoRoute(gin.WrapH(http.FileServerFS(files)))
	router.POST("/login", a.login)

	edit := dlockgin.NewEditLock(a.locks, articleKey, 3*time.Minute,
		dlockgin.WithEditor(func(c *gin.Context) string { return userOf(c).Name }),
		dlockgin.WithTakeOver(func(c *gin.Context, holder dlock.ClaimInfo) bool {
			return userOf(c).IsAdmin || holder.Labels["editor"] == userOf(c).Name // such as from a tab that has crashed
		}))
	articles := router.Group("/articles/:id", a.authenticate)
	articles.GET("", a.read)
	articles.POST("/lock", edit.Take)
	articles.POST("/lock/renew", edit.Renew)
	articles.POST("/lock/release", edit.Release)
	articles.PUT("", edit.Require, a.save)

	return router, consolegin.Mount(router, "/admin/locks", a.locks, func(c *gin.Context) console.User {
		return console.User{Name: userOf(c).Name, MayLook: true, MayRevoke: userOf(c).IsAdmin}
	}, &console.Config{Token: console.Token{Header: "Authorization", Prefix: "Bearer ", Storage: "token"}}, a.authenticate)
}
