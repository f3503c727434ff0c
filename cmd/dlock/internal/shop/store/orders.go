package store

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/cmd/dlock/internal/database"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/model"
	"github.com/go-dlock/dlock/internal/webapi"
)

const selectOrders = `SELECT id, status, reason, fingerprint, created_at, updated_at FROM dlock_orders`

// AddOrder stores an order, or fails with [api.ErrExists]. It takes no stock.
func (tx *Tx) AddOrder(o model.Order) error {
	err := tx.Exec(`INSERT INTO dlock_orders (id, status, reason, fingerprint, created_at, updated_at) VALUES (?, ?, ?, ?, ?, ?)`,
		o.ID, o.Status, o.Reason, o.Fingerprint, o.CreatedAt, o.UpdatedAt)
	if err != nil {
		return err
	}
	var rows []any
	for line, item := range o.Items {
		rows = append(rows, o.ID, line, item.SKU, item.Quantity)
	}
	return tx.Exec(`INSERT INTO dlock_order_items (order_id, line, sku, quantity) VALUES `+database.Placeholders("(?, ?, ?, ?)", len(o.Items)), rows...)
}

// Order returns an order, or [model.ErrNoOrder].
func (s *Store) Order(ctx context.Context, id string) (model.Order, error) {
	return oneOrder(s.Read(ctx), selectOrders+` WHERE id = ?`, id)
}

// LockOrder is like [Store.Order], and makes others who want to change it wait for the transaction.
func (tx *Tx) LockOrder(id string) (model.Order, error) {
	return oneOrder(tx, selectOrders+` WHERE id = ?`+tx.ForUpdate, id)
}

// SaveStatus stores an order's status. The caller must have called LockOrder.
func (tx *Tx) SaveStatus(o model.Order) error {
	return tx.Exec(`UPDATE dlock_orders SET status = ?, updated_at = ? WHERE id = ?`, o.Status, o.UpdatedAt, o.ID)
}

// Orders lists the orders that have status, or all if that is empty, newest first.
func (s *Store) Orders(ctx context.Context, status model.Status, w api.Window) (api.Page[model.Order], error) {
	createdAt, id := int64(math.MaxInt64), ""
	if _, err := fmt.Sscan(w.After, &createdAt, &id); w.After != "" && err != nil {
		return api.Page[model.Order]{}, webapi.BadField("after", "is not a cursor that this list gave")
	}
	// MySQL uses no index for a comparison of pairs.
	query, args := selectOrders+` WHERE created_at <= ? AND (created_at < ? OR id < ?)`, []any{createdAt, createdAt, id}
	if status != "" {
		query, args = query+` AND status = ?`, append(args, status)
	}
	found, err := allOrders(s.Read(ctx), query+` ORDER BY created_at DESC, id DESC LIMIT ?`, append(args, w.Limit+1)...)
	return api.NewPage(w, found, func(o model.Order) string { return fmt.Sprint(o.CreatedAt, " ", o.ID) }), err
}

const selectIdleOrders = `SELECT id FROM dlock_orders WHERE status = ? AND created_at < ? AND updated_at < ? ORDER BY created_at`

// OrdersIdleSince returns the ids of up to limit orders that have had status since before cutoff.
func (s *Store) OrdersIdleSince(ctx context.Context, status model.Status, cutoff webapi.Time, limit int) ([]string, error) {
	return database.All[string](s.Read(ctx), selectIdleOrders+` LIMIT ?`, status, cutoff, cutoff, limit)
}

// OrdersOf returns the orders that have a product, without their items.
func (s *Store) OrdersOf(ctx context.Context, sku string) ([]model.Order, error) {
	return database.All[model.Order](s.Read(ctx), selectOrders+` WHERE id IN (SELECT order_id FROM dlock_order_items WHERE sku = ?)`, sku)
}

func oneOrder(q database.Querier, query, id string) (model.Order, error) {
	found, err := allOrders(q, query, id)
	if err != nil || len(found) == 0 {
		return model.Order{}, cmp.Or[error](err, model.ErrNoOrder)
	}
	return found[0], nil
}

// allOrders returns the orders that query selects, with their items.
func allOrders(q database.Querier, query string, args ...any) ([]model.Order, error) {
	orders, err := database.All[model.Order](q, query, args...)
	if err != nil || len(orders) == 0 {
		return nil, err
	}
	ids, byID := make([]any, len(orders)), make(map[string]*model.Order)
	for i := range orders {
		ids[i], byID[orders[i].ID], orders[i].Items = orders[i].ID, &orders[i], []model.Item{}
		orders[i].Message = model.ParseReason(orders[i].Reason)
	}
	lines, err := database.All[struct {
		OrderID string `db:"order_id"`
		model.Item
	}](q, `SELECT order_id, sku, quantity FROM dlock_order_items WHERE order_id IN (`+database.Placeholders("?", len(ids))+`) ORDER BY order_id, line`, ids...)
	for _, line := range lines {
		byID[line.OrderID].Items = append(byID[line.OrderID].Items, line.Item)
	}
	return orders, err
}
