package handler

import (
	"context"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock/cmd/dlock/internal/admin/model"
	"github.com/go-dlock/dlock/guard/idempotency"
)

type orderRequest struct {
	Items []model.Item `json:"items"`
}

func (a *API) postOrder(c *gin.Context) {
	request, err := readJSON[orderRequest](c, a.BodyLimit)
	if err != nil {
		fail(c, err)
		return
	}
	var key model.RequestKey
	if attempt, found := idempotency.FromContext(c.Request.Context()); found {
		key = model.RequestKey{ID: attempt.ID, Fingerprint: attempt.Fingerprint}
	}
	order, repeated, err := a.Shop.Orders.Place(c.Request.Context(), request.Items, key)
	if err != nil {
		fail(c, err)
		return
	}
	if repeated {
		c.Header("Idempotent-Replayed", "true")
	}
	c.Header("Location", c.FullPath()+"/"+order.ID)
	if order.Status.IsPlaced() {
		c.JSON(http.StatusCreated, order)
	} else {
		c.JSON(http.StatusAccepted, order)
	}
}

func (a *API) listOrders(c *gin.Context) (model.Page[model.Order], error) {
	return paged(c, func(ctx context.Context, w model.Window) (model.Page[model.Order], error) {
		return a.Shop.Orders.List(ctx, model.Status(c.Query("status")), w)
	}, "status")
}

func (a *API) getOrder(c *gin.Context) (model.Order, error) {
	return a.Shop.Orders.Order(c.Request.Context(), param(c, "id"))
}

func (a *API) changeOrder(next model.Status) func(*gin.Context) (model.Order, error) {
	return func(c *gin.Context) (model.Order, error) {
		return a.Shop.Orders.Change(c.Request.Context(), actor(c), param(c, "id"), next)
	}
}

func (a *API) getQueue(c *gin.Context) (model.QueueState, error) {
	return a.Shop.Orders.Queue(c.Request.Context())
}

func (a *API) retryDeadLetter(c *gin.Context) error {
	return a.Shop.Orders.Retry(c.Request.Context(), actor(c), param(c, "id"))
}

func (a *API) discardDeadLetter(c *gin.Context) error {
	return a.Shop.Orders.Discard(c.Request.Context(), actor(c), param(c, "id"))
}
