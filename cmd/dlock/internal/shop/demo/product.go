package demo

import (
	"context"
	"errors"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/model"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/store"
)

// saleKey is held by whoever uses the sale's product.
const saleKey = "demo:flash-sale"

// createProduct stores the sale's product with the plan's stock. The caller must hold saleKey.
func (s *Sales) createProduct(ctx context.Context, by api.Actor, plan Plan) error {
	if err := s.deleteProduct(ctx); err != nil {
		return err
	}
	return s.DB.Update(ctx, func(tx *store.Tx) error {
		_, err := tx.SaveProduct(model.Product{SKU: model.FlashSaleSKU, Name: "Flash sale · 秒杀", Stock: plan.Stock})
		if err == nil && plan.Strategy == "striped" { // or all the buyers would find a single stripe, and queue for one lock
			err = tx.TakeFromAll(model.Item{SKU: model.FlashSaleSKU}, s.Stripes)
		}
		if err != nil {
			return err
		}
		return tx.Audit(by.Did("demo.sale", model.FlashSaleSKU, api.SaleRun.With(plan.Buyers, plan.Stock, plan.Strategy)))
	})
}

// deleteProduct deletes the sale's product and its orders. The caller must hold saleKey.
func (s *Sales) deleteProduct(ctx context.Context) error {
	if err := s.DB.DeleteOrdersOf(ctx, model.FlashSaleSKU); err != nil {
		return err
	}
	return s.DB.Update(ctx, func(tx *store.Tx) error {
		if _, err := tx.DeleteProduct(model.FlashSaleSKU); !errors.Is(err, model.ErrNoProduct) {
			return err
		}
		return nil
	})
}

// CleanUp deletes what a sale that was cut short has left, unless one is running.
func (s *Sales) CleanUp(ctx context.Context) {
	if err := s.Locks.Mutex(saleKey).TryDo(ctx, s.deleteProduct); !errors.Is(err, dlock.ErrBusy) {
		s.warnIfNotDeleted(ctx, err)
	}
}

func (s *Sales) warnIfNotDeleted(ctx context.Context, err error) {
	if err != nil {
		s.Log.WarnContext(ctx, "a flash sale's product and orders may stay until the next sale", "cause", err)
	}
}
