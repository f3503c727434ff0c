package demo

import (
	"context"
	"errors"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/model"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/strategy"
)

// Each sample has an order, which is taken through these statuses.
var samples = []struct {
	model.Product
	ordered  int64
	statuses []model.Status
}{
	{model.Product{SKU: "demo-oolong", Name: "Oolong tea · 乌龙茶", Stock: 240}, 3, []model.Status{model.Paid, model.Shipped}},
	{model.Product{SKU: "demo-longjing", Name: "Longjing tea · 龙井茶", Stock: 85}, 2, []model.Status{model.Cancelled}},
	{model.Product{SKU: "demo-teapot", Name: "Clay teapot · 紫砂壶", Stock: 1}, 1, []model.Status{model.Paid}},
	{model.Product{SKU: "demo-cup", Name: "Porcelain cup · 白瓷杯", Stock: 600}, 6, nil},
	{model.Product{SKU: "demo-tray", Name: "Bamboo tray · 竹茶盘", Stock: 18}, 1, nil},
}

// AddSamples adds those of the sample products that are missing, and changes no other.
func AddSamples(ctx context.Context, products *shop.Products, orders *shop.Orders) error {
	for _, sample := range samples {
		if _, err := products.DB.Product(ctx, sample.SKU); err == nil { // without a lock, so that a restart needs no store
			continue
		}
		err := products.Locks.Mutex(strategy.ProductKey(sample.SKU)).TryDo(ctx, func(ctx context.Context) error {
			return products.Create(ctx, api.Demo, sample.Product)
		})
		if errors.As(err, new(*api.StateError)) || errors.Is(err, dlock.ErrBusy) { // another instance is at it
			continue
		} else if err != nil {
			return err
		}
		order, _, err := orders.Place(ctx, []model.Item{{SKU: sample.SKU, Quantity: sample.ordered}}, model.RequestKey{})
		for _, next := range sample.statuses {
			if err == nil && order.Status.IsPlaced() {
				_, err = orders.Change(ctx, api.Demo, order.ID, next, nil)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
