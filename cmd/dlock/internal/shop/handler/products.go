package handler

import (
	"cmp"
	"context"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock/cmd/dlock/internal/access"
	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/cmd/dlock/internal/httpapi"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/model"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/strategy"
	"github.com/go-dlock/dlock/internal/webapi"
)

func (h *Handler) listProducts(c *gin.Context) (api.Page[model.Product], error) {
	return httpapi.Paged(c, func(ctx context.Context, w api.Window) (api.Page[model.Product], error) {
		return h.Products.List(ctx, strings.TrimSpace(c.Query("search")), w)
	}, "search")
}

func (h *Handler) getProduct(c *gin.Context) (model.Product, error) {
	product, cached, err := h.Products.Product(c.Request.Context(), httpapi.Param(c, "sku"))
	if cached {
		c.Header("Cache-Status", "dlock; hit")
	}
	return product, err
}

// keyToSave returns the key to lock. It reads the whole body first, so that a client
// that sends a bad or slow one never holds the lock.
func (h *Handler) keyToSave(c *gin.Context) (string, error) {
	product, err := h.readProduct(c)
	if err != nil {
		return "", httpapi.ProblemFor(err)
	}
	return strategy.ProductKey(product.SKU), nil
}

func (h *Handler) createProduct(c *gin.Context) (model.Product, error) {
	product, err := h.readProduct(c)
	if err != nil {
		return product, err
	}
	return product, h.Products.Create(c.Request.Context(), access.Caller(c), product)
}

func (h *Handler) putProduct(c *gin.Context) (model.Product, error) {
	product, err := h.readProduct(c)
	if err != nil {
		return product, err
	}
	return product, h.Products.Save(c.Request.Context(), access.Caller(c), product)
}

// readProduct takes the SKU from the path if the route has one, and otherwise from the body.
func (h *Handler) readProduct(c *gin.Context) (model.Product, error) {
	type body struct {
		SKU   *string `json:"sku"`
		Name  string  `json:"name"`
		Stock *int64  `json:"stock"`
	}
	inPath := httpapi.Param(c, "sku")
	switch b, err := httpapi.ReadJSON[body](c, h.BodyLimit); {
	case err != nil:
		return model.Product{}, err
	case b.SKU != nil && inPath != "" && *b.SKU != inPath:
		return model.Product{}, webapi.BadField("sku", "must be the one in the path")
	case b.Stock == nil:
		return model.Product{}, webapi.BadField("stock", "is required")
	default:
		product := model.Product{SKU: *cmp.Or(b.SKU, &inPath), Name: b.Name, Stock: *b.Stock}
		return product, product.Validate()
	}
}

func (h *Handler) keyToAdjust(c *gin.Context) (string, error) {
	if _, err := h.readAdjustment(c); err != nil {
		return "", httpapi.ProblemFor(err)
	}
	return keyInPath(c)
}

func (h *Handler) adjustProduct(c *gin.Context) (model.Product, error) {
	adjustment, errBody := h.readAdjustment(c)
	seen, errQuery := httpapi.ReadExpected(c, "name", "stock")
	if err := cmp.Or(errBody, errQuery); err != nil {
		return model.Product{}, err
	}
	return h.Products.Adjust(c.Request.Context(), access.Caller(c), httpapi.Param(c, "sku"), c.GetHeader("Idempotency-Key"), adjustment, seen)
}

func (h *Handler) readAdjustment(c *gin.Context) (model.Adjustment, error) {
	adjustment, err := httpapi.ReadJSON[model.Adjustment](c, h.BodyLimit)
	return adjustment, cmp.Or(err, adjustment.Validate())
}

func keyInPath(c *gin.Context) (string, error) {
	switch sku := httpapi.Param(c, "sku"); {
	case sku == model.FlashSaleSKU:
		return "", httpapi.ProblemFor(model.ErrSaleProduct)
	case !model.IsSKU(sku):
		return "", httpapi.ProblemFor(model.ErrNoProduct)
	default:
		return strategy.ProductKey(sku), nil
	}
}

func (h *Handler) deleteProduct(c *gin.Context) error {
	seen, err := httpapi.ReadExpected(c, "name", "stock")
	if err != nil {
		return err
	}
	return h.Products.Delete(c.Request.Context(), access.Caller(c), httpapi.Param(c, "sku"), seen)
}
