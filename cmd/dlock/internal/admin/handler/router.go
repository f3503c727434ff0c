// Package handler is the admin service's HTTP API. docs/openapi.yaml describes it.
package handler

import (
	"log/slog"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/cmd/dlock/internal/admin/model"
	"github.com/go-dlock/dlock/cmd/dlock/internal/admin/service"
	"github.com/go-dlock/dlock/cmd/dlock/internal/admin/service/demo"
	"github.com/go-dlock/dlock/cmd/dlock/internal/admin/service/survey"
	"github.com/go-dlock/dlock/guard/idempotency"
	"github.com/go-dlock/dlock/guard/ratelimit"
	"github.com/go-dlock/dlock/middleware/dlockgin"
)

// API holds what the routes call on.
type API struct {
	Access  *service.Access
	Health  *service.Health
	Locks   *dlock.Client
	Metrics http.Handler
	Shop    *Shop // nil if it is switched off

	Instance Instance
	Activity *survey.Activity
	Survey   *survey.Survey

	BodyLimit int64
	Log       *slog.Logger
}

// Shop holds what the shop's routes call on.
type Shop struct {
	Products *service.Products
	Orders   *service.Orders
	Settings *service.Settings
	Jobs     *service.Jobs
	Sales    *demo.Sales // nil unless it is a demo

	Responses      *idempotency.Store
	OrderLimit     *ratelimit.Limiter // nil for none
	TrustedProxies []string
}

func init() { gin.SetMode(gin.ReleaseMode) }

// Router returns the service's routes.
func (a *API) Router() *gin.Engine {
	router := gin.New()
	router.HandleMethodNotAllowed = true
	router.RedirectTrailingSlash = false // it would answer before authentication
	router.UseEscapedPath = true         // so that a SKU can have a "/"
	router.UnescapePathValues = false
	router.Use(identifyRequest, a.logRequest, recoverPanic, secureHeaders, a.authorize)
	router.NoRoute(func(c *gin.Context) { fail(c, errNoRoute) })
	router.NoMethod(func(c *gin.Context) { fail(c, errNoMethod) })

	router.GET("/ping", routine, ping)
	router.GET("/healthz", routine, getHealth)
	router.GET("/readyz", routine, a.getReadiness)
	router.GET("/metrics", routine, gin.WrapH(a.Metrics))

	router.GET("/", routine, serveConsole)
	router.GET("/assets/:file", routine, serveConsole)
	session := router.Group("/session", refuseOtherSites)
	session.GET("", routine, ok(a.getSession))
	session.POST("", ok(a.signIn))
	session.DELETE("", noContent(a.signOut))

	v1 := router.Group("/api/v1")
	v1.GET("/locks", ok(a.listLocks))
	v1.GET("/locks/inspect", ok(a.inspectLock))
	v1.POST("/locks/revoke", noContent(a.revokeLock))

	v1.GET("/snapshot", ok(a.getSummary))
	v1.GET("/snapshot/locks", ok(a.searchLocks))
	v1.GET("/snapshot/lock", ok(a.getLockDetail))
	v1.GET("/snapshot/graph", ok(a.getGraph))
	v1.GET("/doctor", ok(a.getDiagnosis))
	v1.GET("/instance", ok(a.getInstance))

	v1.GET("/me", ok(getActor))
	v1.GET("/tokens", ok(a.listTokens))
	v1.POST("/tokens", answer(http.StatusCreated, a.createToken))
	v1.POST("/tokens/:name/reset", ok(a.resetToken))
	v1.DELETE("/tokens/:name", noContent(a.removeToken))
	v1.GET("/audit", ok(a.listAudit))

	if a.Shop != nil {
		a.routeShop(v1)
	}
	return router
}

func (a *API) routeShop(v1 *gin.RouterGroup) {
	opts := []dlockgin.Option{dlockgin.WithLogger(a.Log), dlockgin.WithBodyLimit(a.BodyLimit), dlockgin.WithTrustedProxies(a.Shop.TrustedProxies...)}

	v1.GET("/products", ok(a.listProducts))
	v1.POST("/products", dlockgin.Lock(a.Locks, a.keyToSave, opts...), answer(http.StatusCreated, a.createProduct))
	v1.GET("/products/:sku", ok(a.getProduct))
	v1.PATCH("/products/:sku", dlockgin.Lock(a.Locks, a.keyToAdjust, opts...), ok(a.adjustProduct))
	v1.PUT("/products/:sku", dlockgin.Lock(a.Locks, a.keyToSave, opts...), ok(a.putProduct))
	v1.DELETE("/products/:sku", dlockgin.Lock(a.Locks, keyInPath, opts...), noContent(a.deleteProduct))

	ordering := v1.Group("")
	if a.Shop.OrderLimit != nil {
		ordering.Use(dlockgin.RateLimit(a.Shop.OrderLimit, opts...))
	}
	// A repeat may well come from another address, so a key belongs to its token.
	ordering.POST("/orders", dlockgin.Idempotent(a.Shop.Responses, append(opts, dlockgin.WithCaller(actorName))...), a.postOrder)
	v1.GET("/orders", ok(a.listOrders))
	v1.GET("/orders/:id", ok(a.getOrder))
	v1.POST("/orders/:id/pay", ok(a.changeOrder(model.Paid)))
	v1.POST("/orders/:id/ship", ok(a.changeOrder(model.Shipped)))
	v1.POST("/orders/:id/cancel", ok(a.changeOrder(model.Cancelled)))

	v1.GET("/queue", ok(a.getQueue))
	v1.POST("/queue/dead-letters/:id/retry", noContent(a.retryDeadLetter))
	v1.DELETE("/queue/dead-letters/:id", noContent(a.discardDeadLetter))

	v1.GET("/jobs", ok(a.listJobs))
	v1.GET("/jobs/:name/runs", ok(a.listRuns))
	v1.POST("/jobs/:name/runs", answer(http.StatusAccepted, a.startJob))

	settings := v1.Group("/settings", dlockgin.ReadWrite(a.Locks, a.settingsKey, opts...))
	settings.GET("", ok(a.getSettings))
	settings.PATCH("", ok(a.patchSettings))

	if a.Shop.Sales != nil {
		v1.POST("/demo/sales", ok(a.runSale))
	}
}
