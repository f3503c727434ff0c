package store

import (
	"time"

	"github.com/go-dlock/dlock/internal/admin/model"
)

// AddOrder stores an order with its key, if it has one, and takes its items from stock.
func (tx *Tx) AddOrder(order model.Order, key model.RequestKey) error {
	if err := tx.exec(`INSERT INTO orders (id, created_at) VALUES (?, ?)`, order.ID, order.CreatedAt.UnixMilli()); err != nil {
		return err
	}
	for line, item := range order.Items {
		if err := tx.exec(`UPDATE products SET stock = stock - ? WHERE sku = ?`, item.Quantity, item.SKU); err != nil {
			return err
		}
		if err := tx.exec(`INSERT INTO order_items (order_id, line, sku, quantity) VALUES (?, ?, ?, ?)`, order.ID, line, item.SKU, item.Quantity); err != nil {
			return err
		}
	}
	if key.ID == "" {
		return nil
	}
	return tx.exec(`INSERT INTO order_keys (id, fingerprint, order_id, expires_at) VALUES (?, ?, ?, ?)`,
		key.ID, key.Fingerprint, order.ID, order.CreatedAt.Add(model.KeyRetention).UnixMilli())
}

// OrderFor returns the order that key placed, or [model.ErrKeyReused] if that
// was from another body. It first forgets the keys that have expired.
func (tx *Tx) OrderFor(key model.RequestKey) (order model.Order, found bool, err error) {
	if key.ID == "" {
		return order, false, nil
	}
	if err := tx.exec(`DELETE FROM order_keys WHERE expires_at < ?`, time.Now().UnixMilli()); err != nil {
		return order, false, err
	}
	rows, err := tx.sql.QueryContext(tx.ctx, `
		SELECT fingerprint, orders.id, created_at, sku, quantity
		FROM order_keys JOIN orders ON orders.id = order_keys.order_id JOIN order_items ON order_items.order_id = orders.id
		WHERE order_keys.id = ? ORDER BY line`, key.ID)
	if err != nil {
		return order, false, err
	}
	defer rows.Close()
	for rows.Next() {
		var fingerprint string
		var createdAt int64
		var item model.Item
		if err := rows.Scan(&fingerprint, &order.ID, &createdAt, &item.SKU, &item.Quantity); err != nil {
			return order, false, err
		} else if fingerprint != key.Fingerprint {
			return order, false, model.ErrKeyReused
		}
		order.CreatedAt, order.Items = time.UnixMilli(createdAt).UTC(), append(order.Items, item)
	}
	return order, order.ID != "", rows.Err()
}
