package handler

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock/cmd/dlock/internal/access"
	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/cmd/dlock/internal/httpapi"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/model"
	"github.com/go-dlock/dlock/guard/idempotency"
	"github.com/go-dlock/dlock/internal/webapi"
	"github.com/go-dlock/dlock/middleware/problem"
)

const (
	typeOutOfStock = "urn:dlock:problem:out-of-stock"
	typeContended  = "urn:dlock:problem:contended"
	typeQueueFull  = "urn:dlock:problem:queue-full"
)

type orderRequest struct {
	Items []model.Item `json:"items"`
}

func (h *Handler) postOrder(c *gin.Context) {
	request, err := httpapi.ReadJSON[orderRequest](c, h.BodyLimit)
	if err != nil {
		httpapi.Fail(c, err)
		return
	}
	var key model.RequestKey
	if attempt, found := idempotency.FromContext(c.Request.Context()); found {
		key = model.RequestKey{ID: attempt.ID, Fingerprint: attempt.Fingerprint}
	}
	order, repeated, err := h.Orders.Place(c.Request.Context(), request.Items, key)
	if err != nil {
		failOrder(c, err)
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

func failOrder(c *gin.Context, err error) {
	err = orderProblem(err)
	if p := httpapi.ProblemFor(err); p.Status >= http.StatusInternalServerError || p.Type == problem.TypeKeyReused {
		// This answer must not be replayed: the database knows whether the key has an order, and a repeat should ask it.
		idempotency.Forget(c.Request.Context())
	}
	httpapi.Fail(c, err)
}

// orderProblem returns the problem for an error that only orders have, and any other error as it is.
func orderProblem(err error) error {
	const nothingDone = "Nothing was done. Try again."
	var tooFast *model.TooFastError
	switch {
	case errors.As(err, new(*model.OutOfStockError)):
		return webapi.Because(err, http.StatusConflict, typeOutOfStock, "There is not enough stock")
	case errors.Is(err, model.ErrContended):
		return httpapi.RetryAfter(time.Second, webapi.NewProblem(http.StatusConflict, typeContended, "Other orders kept getting there first", nothingDone))
	case errors.Is(err, model.ErrQueueFull):
		return webapi.Unlogged(httpapi.RetryAfter(time.Second, webapi.NewProblem(http.StatusServiceUnavailable, typeQueueFull, "The queue is full", nothingDone)))
	case errors.As(err, &tooFast):
		return httpapi.RetryAfter(tooFast.RetryAfter, webapi.NewProblem(http.StatusTooManyRequests, problem.TypeRateLimited, "The queue admits orders no faster", nothingDone))
	}
	return err
}

func (h *Handler) listOrders(c *gin.Context) (api.Page[model.Order], error) {
	return httpapi.Paged(c, func(ctx context.Context, w api.Window) (api.Page[model.Order], error) {
		return h.Orders.List(ctx, model.Status(c.Query("status")), w)
	}, "status")
}

func (h *Handler) getOrder(c *gin.Context) (model.Order, error) {
	return h.Orders.Order(c.Request.Context(), httpapi.Param(c, "id"))
}

func (h *Handler) changeOrder(next model.Status) func(*gin.Context) (model.Order, error) {
	return func(c *gin.Context) (model.Order, error) {
		seen, err := httpapi.ReadExpected(c, "status")
		if err != nil {
			return model.Order{}, err
		}
		return h.Orders.Change(c.Request.Context(), access.Caller(c), httpapi.Param(c, "id"), next, seen)
	}
}

func (h *Handler) getQueue(c *gin.Context) (model.QueueState, error) {
	return h.Orders.Queue(c.Request.Context())
}

func (h *Handler) retryDeadLetter(c *gin.Context) error {
	return h.Orders.Retry(c.Request.Context(), access.Caller(c), httpapi.Param(c, "id"))
}

func (h *Handler) discardDeadLetter(c *gin.Context) error {
	return h.Orders.Discard(c.Request.Context(), access.Caller(c), httpapi.Param(c, "id"))
}
