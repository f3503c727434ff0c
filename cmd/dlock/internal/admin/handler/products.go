package handler

import (
	"cmp"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock/cmd/dlock/internal/admin/model"
	"github.com/go-dlock/dlock/cmd/dlock/internal/admin/service/strategy"
)

func (a *API) listProducts(c *gin.Context) (model.Page[model.Product], error) {
	return paged(c, a.Shop.Products.List)
}

func (a *API) getProduct(c *gin.Context) (model.Product, error) {
	product, cached, err := a.Shop.Products.Product(c.Request.Context(), param(c, "sku"))
	if cached {
		c.Header("Cache-Status", "dlock; hit")
	}
	return product, err
}

// keyToSave reads the whole request, so that a bad or slow one never has the lock.
func (a *API) keyToSave(c *gin.Context) (string, error) {
	product, err := a.readProduct(c)
	if err != nil {
		return "", problemFor(err)
	}
	return strategy.ProductKey(product.SKU), nil
}

func (a *API) createProduct(c *gin.Context) (model.Product, error) {
	product, err := a.readProduct(c)
	if err != nil {
		return product, err
	}
	return product, a.Shop.Products.Create(c.Request.Context(), actor(c), product)
}

func (a *API) putProduct(c *gin.Context) (model.Product, error) {
	product, err := a.readProduct(c)
	if err != nil {
		return product, err
	}
	return product, a.Shop.Products.Save(c.Request.Context(), actor(c), product)
}

// readProduct takes the SKU from the path if the route has one, and otherwise from the body.
func (a *API) readProduct(c *gin.Context) (model.Product, error) {
	type body struct {
		SKU   *string `json:"sku"`
		Name  string  `json:"name"`
		Stock *int64  `json:"stock"`
	}
	inPath := param(c, "sku")
	switch b, err := readJSON[body](c, a.BodyLimit); {
	case err != nil:
		return model.Product{}, err
	case b.SKU != nil && inPath != "" && *b.SKU != inPath:
		return model.Product{}, &model.FieldError{Field: "sku", Reason: "must be the one in the path"}
	case b.Stock == nil:
		return model.Product{}, &model.FieldError{Field: "stock", Reason: "is required"}
	default:
		product := model.Product{SKU: *cmp.Or(b.SKU, &inPath), Name: b.Name, Stock: *b.Stock}
		return product, product.Validate()
	}
}

func (a *API) keyToAdjust(c *gin.Context) (string, error) {
	if _, err := a.readAdjustment(c); err != nil {
		return "", problemFor(err)
	}
	return keyInPath(c)
}

func (a *API) adjustProduct(c *gin.Context) (model.Product, error) {
	adjustment, err := a.readAdjustment(c)
	if err != nil {
		return model.Product{}, err
	}
	return a.Shop.Products.Adjust(c.Request.Context(), actor(c), param(c, "sku"), c.GetHeader("Idempotency-Key"), adjustment)
}

func (a *API) readAdjustment(c *gin.Context) (model.Adjustment, error) {
	adjustment, err := readJSON[model.Adjustment](c, a.BodyLimit)
	return adjustment, cmp.Or(err, adjustment.Validate())
}

func keyInPath(c *gin.Context) (string, error) {
	if !model.IsSKU(param(c, "sku")) {
		return "", problemFor(model.ErrNoProduct)
	}
	return strategy.ProductKey(param(c, "sku")), nil
}

func (a *API) deleteProduct(c *gin.Context) error {
	return a.Shop.Products.Delete(c.Request.Context(), actor(c), param(c, "sku"))
}
