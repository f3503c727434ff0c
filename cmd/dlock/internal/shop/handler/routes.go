// Package handler has the shop's routes. docs/openapi.yaml describes them.
package handler

import (
	"log/slog"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/cmd/dlock/internal/access"
	"github.com/go-dlock/dlock/cmd/dlock/internal/httpapi"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/demo"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/model"
	"github.com/go-dlock/dlock/guard/idempotency"
	"github.com/go-dlock/dlock/guard/ratelimit"
	"github.com/go-dlock/dlock/middleware/dlockgin"
)

// A Handler holds what the shop's routes call on.
type Handler struct {
	Products *shop.Products
	Orders   *shop.Orders
	Settings *shop.Settings
	Jobs     *shop.Jobs
	Sales    *demo.Sales // nil unless it is a demo

	Responses      *idempotency.Store
	OrderLimit     *ratelimit.Limiter // nil for none
	TrustedProxies []string

	Locks     *dlock.Client
	BodyLimit int64
	Log       *slog.Logger
}

// Register adds the routes to v1, which must be behind [access.Handler.Authorize].
func (h *Handler) Register(v1 gin.IRouter) {
	opts := []dlockgin.Option{
		dlockgin.WithLogger(h.Log), dlockgin.WithBodyLimit(h.BodyLimit), dlockgin.WithTrustedProxies(h.TrustedProxies...), dlockgin.WithErrorHandler(httpapi.Refuse),
	}
	// A repeat may well come from another address, so a key belongs to its token.
	idempotent := dlockgin.Idempotent(h.Responses, append(opts, dlockgin.WithCaller(callerName))...)

	v1.GET("/products", httpapi.OK(h.listProducts))
	v1.POST("/products", dlockgin.Lock(h.Locks, h.keyToSave, opts...), httpapi.JSON(http.StatusCreated, h.createProduct))
	v1.GET("/products/:sku", httpapi.OK(h.getProduct))
	v1.PATCH("/products/:sku", dlockgin.Lock(h.Locks, h.keyToAdjust, opts...), httpapi.OK(h.adjustProduct))
	v1.PUT("/products/:sku", dlockgin.Lock(h.Locks, h.keyToSave, opts...), httpapi.OK(h.putProduct))
	v1.DELETE("/products/:sku", dlockgin.Lock(h.Locks, keyInPath, opts...), httpapi.NoContent(h.deleteProduct))

	ordering := v1.Group("")
	if h.OrderLimit != nil {
		ordering.Use(dlockgin.RateLimit(h.OrderLimit, opts...))
	}
	ordering.POST("/orders", idempotent, h.postOrder)
	v1.GET("/orders", httpapi.OK(h.listOrders))
	v1.GET("/orders/:id", httpapi.OK(h.getOrder))
	v1.POST("/orders/:id/pay", httpapi.OK(h.changeOrder(model.Paid)))
	v1.POST("/orders/:id/ship", httpapi.OK(h.changeOrder(model.Shipped)))
	v1.POST("/orders/:id/cancel", httpapi.OK(h.changeOrder(model.Cancelled)))

	v1.GET("/queue", httpapi.OK(h.getQueue))
	v1.POST("/queue/dead-letters/:id/retry", httpapi.NoContent(h.retryDeadLetter))
	v1.DELETE("/queue/dead-letters/:id", httpapi.NoContent(h.discardDeadLetter))

	v1.GET("/jobs", httpapi.OK(h.listJobs))
	v1.GET("/jobs/:name/runs", httpapi.OK(h.listRuns))
	v1.POST("/jobs/:name/runs", httpapi.JSON(http.StatusAccepted, h.startJob))

	settings := v1.Group("/settings", dlockgin.ReadWrite(h.Locks, h.settingsKey, opts...))
	settings.GET("", httpapi.OK(h.getSettings))
	settings.PATCH("", httpapi.OK(h.patchSettings))

	if h.Sales != nil {
		v1.POST("/demo/sales", idempotent, httpapi.OK(h.runSale))
	}
}

func callerName(c *gin.Context) (string, error) { return access.Caller(c).Name, nil }
