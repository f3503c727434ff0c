package admin

import (
	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock/cmd/dlock/internal/access"
	"github.com/go-dlock/dlock/cmd/dlock/internal/httpapi"
	"github.com/go-dlock/dlock/cmd/dlock/internal/leases"
	"github.com/go-dlock/dlock/internal/webapi"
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
	router.Use(httpapi.AssignRequestID, httpapi.LogRequests(app.conns.Log, access.Caller), httpapi.RecoverPanic, secureHeaders)
	router.Use(leases.AllowOtherOrigins, auth.Authorize)
	router.NoRoute(func(c *gin.Context) { httpapi.Fail(c, webapi.ErrNoRoute) })
	router.NoMethod(func(c *gin.Context) { httpapi.Fail(c, webapi.ErrNoMethod) })

	router.GET("/ping", httpapi.LogAtDebug, ping)
	router.GET("/healthz", httpapi.LogAtDebug, getHealth)
	router.GET("/readyz", httpapi.LogAtDebug, app.health.getReadiness)
	router.GET("/metrics", httpapi.LogAtDebug, gin.WrapH(metricsPage(app.conns.Observers.metrics)))

	v1 := router.Group("/api/v1")
	auth.Register(router, v1)
	app.registerLocks(router)
	app.leases.Register(router)
	if app.shop != nil {
		app.shop.Register(v1)
	}
	return router
}
