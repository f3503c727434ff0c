// Package service holds what the admin API does, apart from HTTP and SQL.
package service

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/internal/admin/model"
	"github.com/go-dlock/dlock/internal/admin/store"
)

// orderWait is how long an order queues for its products. In a rush, a buyer
// would rather wait than be turned away.
const orderWait = 10 * time.Second

// A Shop sells products. A product's stock changes only under the lock on its [ProductKey].
type Shop struct {
	db    *store.Store
	locks *dlock.Client
}

// NewShop returns the shop in db.
func NewShop(db *store.Store, locks *dlock.Client) *Shop { return &Shop{db, locks} }

// ProductKey returns the key of a product's lock.
func ProductKey(sku string) string { return "product:" + sku }

// Product returns a product, or [model.ErrNoProduct].
func (s *Shop) Product(ctx context.Context, sku string) (model.Product, error) {
	return s.db.Product(ctx, sku)
}

// SaveProduct creates or replaces a valid product. ctx must hold its lock.
func (s *Shop) SaveProduct(ctx context.Context, p model.Product) error {
	lease, _ := dlock.FromContext(ctx, ProductKey(p.SKU))
	return s.db.Update(ctx, lease, func(tx *store.Tx) error { return tx.SaveProduct(p) })
}

// PlaceOrder sells all of items, or none. If key has an order already, it returns that as repeated.
func (s *Shop) PlaceOrder(ctx context.Context, items []model.Item, key model.RequestKey) (order model.Order, repeated bool, err error) {
	if err := model.ValidateItems(items); err != nil {
		return order, false, err
	}
	keys := make([]string, len(items))
	for i, item := range items {
		keys[i] = ProductKey(item.SKU)
	}
	lease, err := s.locks.Multi(keys, dlock.WithWaitTimeout(orderWait)).Lock(ctx)
	if err != nil {
		return order, false, err
	}
	// What the fence has let through stands, even if the lock is lost afterwards.
	// An error would make the buyer order twice.
	defer lease.Unlock()

	err = s.db.Update(lease.Context(ctx), lease, func(tx *store.Tx) (err error) {
		if order, repeated, err = tx.OrderFor(key); repeated || err != nil {
			return err
		}
		order = model.Order{ID: uuid.Must(uuid.NewV7()).String(), Items: model.MergeItems(items), CreatedAt: time.Now().UTC().Truncate(time.Millisecond)}
		if err := checkStock(tx, items); err != nil {
			return err
		}
		return tx.AddOrder(order, key)
	})
	return order, repeated, err
}

func checkStock(tx *store.Tx, items []model.Item) error {
	for _, item := range model.MergeItems(items) {
		product, err := tx.Product(item.SKU)
		switch {
		case errors.Is(err, model.ErrNoProduct):
			return &model.FieldError{
				Field:  model.ItemField(model.IndexOf(items, item.SKU), "sku"),
				Reason: fmt.Sprintf("names no product: %q", item.SKU),
			}
		case err != nil:
			return err
		case product.Stock < item.Quantity:
			return &model.OutOfStockError{Item: item, Stock: product.Stock}
		}
	}
	return nil
}
