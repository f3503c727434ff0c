package strategy

import (
	"context"

	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/model"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/store"
)

// atomic takes no lock of ours: a conditional UPDATE checks and writes in one step.
type atomic struct{ db *store.Store }

func (a atomic) Place(ctx context.Context, order model.Order) (model.Status, error) {
	return model.Created, a.db.Update(ctx, func(tx *store.Tx) error { return sell(tx, order) })
}

// sell writes the stock last, so that the rows which others want are locked briefly.
func sell(tx *store.Tx, order model.Order) error {
	if err := tx.AddOrder(order); err != nil {
		return err
	}
	for _, item := range order.ItemsBySKU() {
		taken, err := tx.Take(item, 0)
		if err == nil && !taken { // the stock has run out, or the striped strategy has spread it
			err = tx.TakeFromAll(item, 1)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
