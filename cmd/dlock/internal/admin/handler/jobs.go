package handler

import (
	"context"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock/cmd/dlock/internal/admin/model"
)

func (a *API) listJobs(c *gin.Context) (model.Page[model.Job], error) {
	return a.Shop.Jobs.List(c.Request.Context())
}

func (a *API) listRuns(c *gin.Context) (model.Page[model.Run], error) {
	return paged(c, func(ctx context.Context, w model.Window) (model.Page[model.Run], error) {
		return a.Shop.Jobs.History(ctx, param(c, "name"), w)
	})
}

func (a *API) startJob(c *gin.Context) (model.Run, error) {
	return a.Shop.Jobs.Start(c.Request.Context(), actor(c), param(c, "name"))
}
