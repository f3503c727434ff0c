package demo

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/model"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/store"
)

// saleKey is held by whoever uses the scratch product.
const saleKey = "demo:flash-sale"

// stockUp needs saleKey.
func (s *Sales) stockUp(ctx context.Context, by api.Actor, plan Plan) error {
	if err := s.clearAway(ctx); err != nil {
		return err
	}
	return s.DB.Update(ctx, func(tx *store.Tx) error {
		_, err := tx.SaveProduct(model.Product{SKU: model.ScratchSKU, Name: "Flash sale · 秒杀", Stock: plan.Stock})
		if err == nil && plan.Strategy == "striped" { // or the whole rush would find one stripe, and queue for one lock
			err = tx.TakeFromAll(model.Item{SKU: model.ScratchSKU}, s.Stripes)
		}
		if err != nil {
			return err
		}
		return tx.Audit(by.Did("demo.sale", model.ScratchSKU, fmt.Sprintf("%d buyers for %d units, strategy %s", plan.Buyers, plan.Stock, plan.Strategy)))
	})
}

// clearAway deletes the scratch product and its orders. It needs saleKey.
func (s *Sales) clearAway(ctx context.Context) error {
	if err := s.DB.DeleteOrdersOf(ctx, model.ScratchSKU); err != nil {
		return err
	}
	return s.DB.Update(ctx, func(tx *store.Tx) error {
		if _, err := tx.DeleteProduct(model.ScratchSKU); !errors.Is(err, model.ErrNoProduct) {
			return err
		}
		return nil
	})
}

// Tidy deletes what a sale that was cut short has left, unless one is running.
func (s *Sales) Tidy(ctx context.Context) {
	if err := s.Locks.Mutex(saleKey).TryDo(ctx, s.clearAway); !errors.Is(err, dlock.ErrBusy) {
		s.warnOfLeftovers(ctx, err)
	}
}

func (s *Sales) warnOfLeftovers(ctx context.Context, err error) {
	if err != nil {
		s.Log.WarnContext(ctx, "a flash sale's product and orders may stay until the next sale", "cause", err)
	}
}
