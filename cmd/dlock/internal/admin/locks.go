package admin

import (
	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/cmd/dlock/internal/access"
	"github.com/go-dlock/dlock/cmd/dlock/internal/access/audit"
	"github.com/go-dlock/dlock/cmd/dlock/internal/httpapi"
	"github.com/go-dlock/dlock/internal/lockconsole"
	"github.com/go-dlock/dlock/internal/lockview"
	"github.com/go-dlock/dlock/internal/webapi"
)

// registerLocks adds the console, and the routes that list, inspect and revoke.
func (app *App) registerLocks(router gin.IRouter) {
	router.GET("/", httpapi.LogAtDebug, func(c *gin.Context) { lockconsole.ServePage(c.Writer, c.Request, nil) })
	router.GET("/assets/:file", httpapi.LogAtDebug, func(c *gin.Context) {
		httpapi.FailIf(c, lockconsole.ServeAsset(c.Writer, c.Request, c.Param("file")))
	})
	for path, view := range app.console.Views() {
		router.GET(path, func(c *gin.Context) { httpapi.FailIf(c, view(c.Writer, c.Request)) })
	}
	router.GET("/api/v1/locks", httpapi.OK(app.listLocks))
	router.GET("/api/v1/locks/inspect", httpapi.OK(app.inspectLock))
	router.POST(lockconsole.RevokePath, httpapi.NoContent(app.revokeLock))
}

func secureHeaders(c *gin.Context) { lockconsole.Secure(c.Writer.Header(), "'none'") }

func (app *App) listLocks(c *gin.Context) (lockview.Page, error) {
	w, err := httpapi.ReadWindow(c, "prefix")
	if err != nil {
		return lockview.Page{}, err
	}
	page, err := app.conns.Locks.List(c.Request.Context(), dlock.Query{Prefix: c.Query("prefix"), After: w.After, Limit: w.Limit})
	return lockview.NewPage(page), err
}

func (app *App) inspectLock(c *gin.Context) (lockview.Lock, error) {
	params, err := webapi.ReadQuery(c.Request, "key")
	if err != nil {
		return lockview.Lock{}, err
	}
	lock, err := app.conns.Locks.Inspect(c.Request.Context(), params.Get("key"))
	return lockview.NewLock(lock), webapi.KeyError(err)
}

func (app *App) revokeLock(c *gin.Context) error {
	return app.console.Revoke(c.Request, func(key, claim string) error {
		return audit.Log{DB: app.db}.Revoke(c.Request.Context(), app.conns.Locks, access.Caller(c), key, claim)
	})
}
