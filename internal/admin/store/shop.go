package store

import (
	"context"
	"database/sql"
	"errors"

	"github.com/go-dlock/dlock/internal/admin/model"
)

// Product returns a product, or [model.ErrNoProduct].
func (s *Store) Product(ctx context.Context, sku string) (model.Product, error) {
	p := model.Product{SKU: sku}
	err := s.reads.QueryRowContext(ctx, `SELECT name, stock FROM products WHERE sku = ?`, sku).Scan(&p.Name, &p.Stock)
	if errors.Is(err, sql.ErrNoRows) {
		err = model.ErrNoProduct
	}
	return p, err
}

// SaveProduct creates or replaces a product.
func (s *Store) SaveProduct(ctx context.Context, p model.Product) error {
	return s.write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `
			INSERT INTO products (sku, name, stock) VALUES (?, ?, ?)
			ON CONFLICT (sku) DO UPDATE SET name = excluded.name, stock = excluded.stock`, p.SKU, p.Name, p.Stock)
		return err
	})
}

// AddOrder stores an order and takes its items from stock, or does neither.
func (s *Store) AddOrder(ctx context.Context, order model.Order) error {
	return s.write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, `INSERT INTO orders (id, created_at) VALUES (?, ?)`, order.ID, order.CreatedAt.UnixMilli()); err != nil {
			return err
		}
		for _, item := range order.Items {
			if _, err := tx.ExecContext(ctx, `UPDATE products SET stock = stock - ? WHERE sku = ?`, item.Quantity, item.SKU); err != nil {
				return err
			}
			if _, err := tx.ExecContext(ctx, `INSERT INTO order_items (order_id, sku, quantity) VALUES (?, ?, ?)`, order.ID, item.SKU, item.Quantity); err != nil {
				return err
			}
		}
		return nil
	})
}
