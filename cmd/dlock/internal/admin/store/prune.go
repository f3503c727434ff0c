package store

import (
	"context"
	"time"

	"github.com/go-dlock/dlock/cmd/dlock/internal/admin/model"
)

// pruneBatch keeps each transaction short, so that orders get their turns in between.
const pruneBatch = 500

// PruneOrders deletes the orders that have had status since before cutoff, and returns how many.
func (s *Store) PruneOrders(ctx context.Context, status model.Status, cutoff model.Time) (int64, error) {
	return s.prune(ctx, "dlock_orders", func() ([]string, error) { return s.OrdersIdleSince(ctx, status, cutoff, pruneBatch) })
}

// DeleteOrdersOf deletes the orders that have a product, whatever their status, and returns none of their stock.
func (s *Store) DeleteOrdersOf(ctx context.Context, sku string) error {
	_, err := s.prune(ctx, "dlock_orders", func() ([]string, error) {
		return all[string](s.read(ctx), `SELECT order_id FROM dlock_order_items WHERE sku = ? LIMIT ?`, sku, pruneBatch)
	})
	return err
}

// PruneAdjustments forgets the keys of the adjustments from before cutoff.
func (s *Store) PruneAdjustments(ctx context.Context, cutoff model.Time) (int64, error) {
	return s.prune(ctx, "dlock_adjustments", func() ([]string, error) {
		return all[string](s.read(ctx), `SELECT id FROM dlock_adjustments WHERE created_at < ? LIMIT ?`, cutoff, pruneBatch)
	})
}

// PruneRuns deletes the runs that started before cutoff.
func (s *Store) PruneRuns(ctx context.Context, cutoff model.Time) (int64, error) {
	return s.prune(ctx, "dlock_runs", func() ([]string, error) {
		return all[string](s.read(ctx), `SELECT id FROM dlock_runs WHERE started_at < ? ORDER BY id LIMIT ?`, cutoff, pruneBatch)
	})
}

// PruneAudit deletes the entries from before cutoff.
func (s *Store) PruneAudit(ctx context.Context, cutoff model.Time) (int64, error) {
	return s.prune(ctx, "dlock_audit", func() ([]string, error) {
		return all[string](s.read(ctx), `SELECT id FROM dlock_audit WHERE created_at < ? ORDER BY id LIMIT ?`, cutoff, pruneBatch)
	})
}

// PruneFences deletes the fencing rows of the locks that have not been used for so long.
func (s *Store) PruneFences(ctx context.Context, unusedFor time.Duration) (int64, error) {
	deleted, err := s.fence.Prune(ctx, s.writes.DB, unusedFor)
	return deleted, classify(err)
}

func (s *Store) prune(ctx context.Context, table string, nextBatch func() (ids []string, err error)) (deleted int64, _ error) {
	for {
		ids, err := nextBatch()
		if err != nil || len(ids) == 0 {
			return deleted, err
		}
		args := make([]any, len(ids))
		for i, id := range ids {
			args[i] = id
		}
		err = s.Update(ctx, func(tx *Tx) error {
			return tx.exec(`DELETE FROM `+table+` WHERE id IN (`+placeholders("?", len(ids))+`)`, args...)
		})
		if err != nil {
			return deleted, err
		}
		deleted += int64(len(ids))
	}
}
