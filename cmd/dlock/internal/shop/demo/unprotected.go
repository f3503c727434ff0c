package demo

import (
	"context"

	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/model"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/store"
)

const unprotectedName = "none"

// unprotected is the bug that the strategies prevent: it writes back what it has read, less one.
type unprotected struct{ db *store.Store }

func (u unprotected) Place(ctx context.Context, order model.Order) (model.Status, error) {
	item := order.Items[0]
	product, err := u.db.Product(ctx, item.SKU)
	if err != nil {
		return "", err
	} else if product.Stock < item.Quantity {
		return "", &model.OutOfStockError{Item: item, Stock: product.Stock}
	}
	product.Stock -= item.Quantity
	return model.Created, u.db.Update(ctx, func(tx *store.Tx) error {
		if _, err := tx.SaveProduct(product); err != nil {
			return err
		}
		return tx.AddOrder(order)
	})
}
