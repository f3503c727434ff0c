package handler

import (
	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock/cmd/dlock/internal/admin/service/demo"
)

func (a *API) runSale(c *gin.Context) (demo.Sale, error) {
	plan, err := readJSON[demo.Plan](c, a.BodyLimit)
	if err != nil {
		return demo.Sale{}, err
	}
	return a.Shop.Sales.Run(c.Request.Context(), actor(c), plan)
}
