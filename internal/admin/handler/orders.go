package handler

import (
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock/internal/admin/model"
)

type orderRequest struct {
	Items []model.Item `json:"items"`
}

func (a *api) postOrder(c *gin.Context) {
	request, err := readJSON[orderRequest](c)
	if err != nil {
		fail(c, err)
		return
	}
	order, err := a.shop.PlaceOrder(c.Request.Context(), request.Items)
	if err != nil {
		fail(c, err)
		return
	}
	c.JSON(http.StatusCreated, order)
}
