// Package shop sells stock under locks. A request passes from package handler through
// this one to package store, and all three use the records of package model.
package shop

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/model"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/store"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/strategy"
	"github.com/go-dlock/dlock/internal/message"
	"github.com/go-dlock/dlock/internal/webapi"
)

// Orders places orders, and takes them through their statuses.
type Orders struct {
	DB       *store.Store
	Strategy strategy.Strategy
	Backlog  *strategy.Backlog
}

// Place sells all of items, or none, now or from the queue. If key has an order
// already, it returns that as repeated.
func (s *Orders) Place(ctx context.Context, items []model.Item, key model.RequestKey) (order model.Order, repeated bool, err error) {
	order, err = model.NewOrder(items, key)
	if err != nil {
		return order, false, err
	}
	if key.ID != "" {
		if earlier, err := s.find(ctx, order.ID); !errors.Is(err, model.ErrNoOrder) {
			return earlier, true, checkRepeat(earlier, key, err)
		}
	}
	order.Status, err = s.Strategy.Place(ctx, order)

	// The first request may have got there meanwhile, and even taken the last of the stock.
	if errors.Is(err, api.ErrExists) || (model.IsRefusal(err) && key.ID != "") {
		if earlier, err := s.find(ctx, order.ID); !errors.Is(err, model.ErrNoOrder) {
			return earlier, key.ID != "", checkRepeat(earlier, key, err)
		}
	}
	if unknown, ok := errors.AsType[*model.UnknownProductError](err); ok {
		err = &webapi.FieldError{Field: model.ItemField(model.IndexOf(items, unknown.SKU), "sku"), Reason: message.New("no-product", `names no product: "{sku}"`, unknown.SKU)}
	} else if short, ok := errors.AsType[*model.OutOfStockError](err); ok {
		short.Field = model.ItemField(model.IndexOf(items, short.SKU), "quantity")
	}
	return order, false, err
}

// find looks in the queue before the database. In the other order, it would miss
// an order that the worker moved between the two reads.
func (s *Orders) find(ctx context.Context, id string) (model.Order, error) {
	queued, notQueued := s.Backlog.Order(ctx, id)
	if stored, err := s.DB.Order(ctx, id); !errors.Is(err, model.ErrNoOrder) {
		return stored, err
	}
	return queued, notQueued
}

func checkRepeat(earlier model.Order, key model.RequestKey, err error) error {
	if err == nil && earlier.Fingerprint != key.Fingerprint {
		return api.ErrKeyReused
	}
	return err
}

// Order returns an order, from the database or the queue, or [model.ErrNoOrder].
func (s *Orders) Order(ctx context.Context, id string) (model.Order, error) {
	if !api.IsID(id) {
		return model.Order{}, model.ErrNoOrder
	}
	order, err := s.DB.Order(ctx, id)
	if errors.Is(err, model.ErrNoOrder) {
		return s.find(ctx, id)
	}
	return order, err
}

// List returns the settled orders that have status, or all if that is empty, newest first.
func (s *Orders) List(ctx context.Context, status model.Status, w api.Window) (api.Page[model.Order], error) {
	if status != "" && !slices.Contains(model.StoredStatuses, status) {
		return api.Page[model.Order]{}, webapi.BadField("status", fmt.Sprint("must be one of ", model.StoredStatuses))
	}
	return s.DB.Orders(ctx, status, w)
}

// Change gives an order the next status. If it has that already, nothing happens.
func (s *Orders) Change(ctx context.Context, by api.Actor, id string, next model.Status, seen api.Expected) (model.Order, error) {
	order, err := s.Order(ctx, id)
	switch {
	case err != nil:
		return order, err
	case !slices.Contains(model.StoredStatuses, order.Status):
		return order, order.Status.CheckChange(next)
	case model.IndexOf(order.Items, model.FlashSaleSKU) >= 0:
		return order, model.ErrSaleProduct
	}
	err = s.DB.Update(ctx, func(tx *store.Tx) (err error) {
		order, err = tx.LockOrder(id)
		if err != nil || order.Status == next {
			return err
		}
		if err := seen.Check("status", string(order.Status)); err != nil {
			return err
		}
		return changeStatus(tx, by, &order, next)
	})
	return order, err
}

// changeStatus needs no lock of ours. The order's row is locked, and the stock
// is returned in the same transaction.
func changeStatus(tx *store.Tx, by api.Actor, order *model.Order, next model.Status) error {
	if err := order.Status.CheckChange(next); err != nil {
		return err
	}
	if err := tx.Audit(by.Did("order."+string(next), order.ID, api.OrderChanged.With(order.Status))); err != nil {
		return err
	}
	order.Status, order.UpdatedAt = next, webapi.Now()
	if err := tx.SaveStatus(*order); err != nil || next != model.Cancelled {
		return err
	}
	for _, item := range order.ItemsBySKU() {
		if err := tx.Return(item); err != nil {
			return err
		}
	}
	return nil
}
