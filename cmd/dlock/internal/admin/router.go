package admin

import (
	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock/cmd/dlock/internal/access"
	"github.com/go-dlock/dlock/cmd/dlock/internal/console"
	"github.com/go-dlock/dlock/cmd/dlock/internal/httpapi"
)

func init() { gin.SetMode(gin.ReleaseMode) }

// Router returns the service's routes. docs/openapi.yaml describes them.
func (app *App) Router() *gin.Engine {
	auth := &access.Handler{Access: app.access, BodyLimit: int64(app.cfg.HTTP.BodyLimit)}

	router := gin.New()
	router.HandleMethodNotAllowed = true
	router.RedirectTrailingSlash = false // it would answer before authentication
	router.UseEscapedPath = true         // so that a SKU can have a "/"
	router.UnescapePathValues = false
	router.Use(httpapi.AssignRequestID, httpapi.LogRequests(app.conns.Log, access.Caller), httpapi.RecoverPanic, console.SecureHeaders, auth.Authorize)
	router.NoRoute(func(c *gin.Context) { httpapi.Fail(c, httpapi.ErrNoRoute) })
	router.NoMethod(func(c *gin.Context) { httpapi.Fail(c, httpapi.ErrNoMethod) })

	router.GET("/ping", httpapi.LogAtDebug, ping)
	router.GET("/healthz", httpapi.LogAtDebug, getHealth)
	router.GET("/readyz", httpapi.LogAtDebug, app.health.getReadiness)
	router.GET("/metrics", httpapi.LogAtDebug, gin.WrapH(metricsPage(app.conns.Observers.metrics)))

	v1 := router.Group("/api/v1")
	auth.Register(router, v1)
	app.console.Register(router, v1)
	if app.shop != nil {
		app.shop.Register(v1)
	}
	return router
}
