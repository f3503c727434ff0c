package strategy

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/model"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/store"
)

// optimistic reads without a lock, writes only if nothing has changed since, and
// otherwise starts again.
type optimistic struct{ Deps }

func (o optimistic) Place(ctx context.Context, order model.Order) (model.Status, error) {
	deadline := time.Now().Add(o.Wait)
	for pause := 2 * time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		if err := o.attempt(ctx, order); !errors.Is(err, model.ErrContended) || time.Now().After(deadline) {
			return model.Created, err
		}
		if err := sleep(ctx, rand.N(pause)); err != nil {
			return "", err
		}
	}
}

func (o optimistic) attempt(ctx context.Context, order model.Order) error {
	seen, err := checkStock(ctx, o.DB, order)
	if err != nil {
		return err
	}
	return o.DB.Update(ctx, func(tx *store.Tx) error {
		for _, item := range order.ItemsBySKU() {
			if err := takeIfUnchanged(tx, item, seen[item.SKU]); err != nil {
				return err
			}
		}
		return tx.AddOrder(order)
	})
}

func takeIfUnchanged(tx *store.Tx, item model.Item, seen model.Stock) error {
	if len(seen) > 1 { // the striped strategy has spread the stock
		return tx.TakeFromAll(item, 1)
	}
	if taken, err := tx.TakeIfUnchanged(item, seen[0].Version); taken || err != nil {
		return err
	}
	return model.ErrContended
}
