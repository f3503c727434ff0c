package store

import (
	"context"

	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/model"
	"github.com/go-dlock/dlock/internal/webapi"
)

// PruneOrders deletes the orders that have had status since before cutoff, and returns how many.
func (s *Store) PruneOrders(ctx context.Context, status model.Status, cutoff webapi.Time) (int64, error) {
	return s.DeleteInBatches(ctx, "dlock_orders", selectIdleOrders, status, cutoff, cutoff)
}

// DeleteOrdersOf deletes the orders that have a product, whatever their status, and returns none of their stock.
func (s *Store) DeleteOrdersOf(ctx context.Context, sku string) error {
	_, err := s.DeleteInBatches(ctx, "dlock_orders", `SELECT order_id FROM dlock_order_items WHERE sku = ?`, sku)
	return err
}

// PruneAdjustments forgets the keys of the adjustments from before cutoff.
func (s *Store) PruneAdjustments(ctx context.Context, cutoff webapi.Time) (int64, error) {
	return s.DeleteInBatches(ctx, "dlock_adjustments", `SELECT id FROM dlock_adjustments WHERE created_at < ?`, cutoff)
}

// PruneRuns deletes the runs that started before cutoff.
func (s *Store) PruneRuns(ctx context.Context, cutoff webapi.Time) (int64, error) {
	return s.DeleteInBatches(ctx, "dlock_runs", `SELECT id FROM dlock_runs WHERE started_at < ? ORDER BY id`, cutoff)
}
