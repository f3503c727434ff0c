package handler

import (
	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock/cmd/dlock/internal/access"
	"github.com/go-dlock/dlock/cmd/dlock/internal/httpapi"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/demo"
)

func (h *Handler) runSale(c *gin.Context) (demo.Sale, error) {
	plan, err := httpapi.ReadJSON[demo.Plan](c, h.BodyLimit)
	if err != nil {
		return demo.Sale{}, err
	}
	return h.Sales.Run(c.Request.Context(), access.Caller(c), plan)
}
