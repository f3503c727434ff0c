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
	return s.db.SaveProduct(ctx, p)
}

// PlaceOrder sells all of items, or none.
func (s *Shop) PlaceOrder(ctx context.Context, items []model.Item) (model.Order, error) {
	if err := model.ValidateItems(items); err != nil {
		return model.Order{}, err
	}
	keys := make([]string, len(items))
	for i, item := range items {
		keys[i] = ProductKey(item.SKU)
	}

	var placed *model.Order
	err := s.locks.Multi(keys, dlock.WithWaitTimeout(orderWait)).Do(ctx, func(ctx context.Context) (err error) {
		placed, err = s.sell(ctx, items)
		return err
	})
	if placed == nil {
		return model.Order{}, err
	}
	// Even if the lock was lost meanwhile, the order stands, and the database
	// has refused to go below zero. An error would make the buyer order twice.
	return *placed, nil
}

func (s *Shop) sell(ctx context.Context, items []model.Item) (*model.Order, error) {
	order := &model.Order{ID: uuid.Must(uuid.NewV7()).String(), Items: model.MergeItems(items), CreatedAt: time.Now().UTC().Truncate(time.Millisecond)}
	for _, item := range order.Items {
		product, err := s.db.Product(ctx, item.SKU)
		switch {
		case errors.Is(err, model.ErrNoProduct):
			return nil, &model.FieldError{
				Field:  model.ItemField(model.IndexOf(items, item.SKU), "sku"),
				Reason: fmt.Sprintf("names no product: %q", item.SKU),
			}
		case err != nil:
			return nil, err
		case product.Stock < item.Quantity:
			return nil, &model.OutOfStockError{Item: item, Stock: product.Stock}
		}
	}
	if err := s.db.AddOrder(ctx, *order); err != nil {
		return nil, err
	}
	return order, nil
}
