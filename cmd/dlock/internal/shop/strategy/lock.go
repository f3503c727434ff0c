package strategy

import (
	"context"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/model"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/store"
	"github.com/go-dlock/dlock/internal/trywait"
)

// ProductKey returns the key of a product's lock.
func ProductKey(sku string) string { return "product:" + sku }

// pessimistic has buyers queue for each product's lock, so that what they read
// still holds when they write.
type pessimistic struct{ Deps }

func (p pessimistic) Place(ctx context.Context, order model.Order) (model.Status, error) {
	// Nobody should queue for a product that is sold out, or a database that is down.
	if _, err := checkStock(ctx, p.DB, order); err != nil {
		return "", err
	}
	keys := make([]string, len(order.Items))
	for i, item := range order.Items {
		keys[i] = ProductKey(item.SKU)
	}
	return model.Created, p.underLocks(ctx, keys, func(tx *store.Tx) error {
		for _, item := range order.Items {
			if stock, err := tx.Stock(item.SKU); err != nil {
				return err
			} else if err := stock.Check(item); err != nil {
				return err
			}
		}
		return sell(tx, order)
	})
}

// underLocks runs change in a transaction that is fenced by the locks on keys.
func (p Deps) underLocks(ctx context.Context, keys []string, change func(*store.Tx) error) error {
	locker := p.Locks.Multi(keys, dlock.WithWaitTimeout(p.Wait))
	lease, err := trywait.Lock(ctx, locker, 0, trywait.IfBusy)
	if err != nil {
		return err
	}
	// What the fence has let through stands, even if the lock is lost afterwards.
	// An error would make the buyer order twice.
	defer lease.Unlock()
	return p.DB.Fenced(lease.Context(ctx), lease, change)
}
