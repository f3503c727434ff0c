package handler

import (
	"context"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock/cmd/dlock/internal/access"
	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/cmd/dlock/internal/httpapi"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/model"
)

func (h *Handler) listJobs(c *gin.Context) (api.Page[model.Job], error) {
	return h.Jobs.List(c.Request.Context())
}

func (h *Handler) listRuns(c *gin.Context) (api.Page[model.Run], error) {
	return httpapi.Paged(c, func(ctx context.Context, w api.Window) (api.Page[model.Run], error) {
		return h.Jobs.History(ctx, httpapi.Param(c, "name"), w)
	})
}

func (h *Handler) startJob(c *gin.Context) (model.Run, error) {
	return h.Jobs.Start(c.Request.Context(), access.Caller(c), httpapi.Param(c, "name"))
}
