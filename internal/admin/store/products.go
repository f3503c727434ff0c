package store

import (
	"context"
	"database/sql"
	"errors"

	"github.com/go-dlock/dlock/internal/admin/model"
)

const selectProduct = `SELECT sku, name, stock FROM products WHERE sku = ?`

// Product returns a product, or [model.ErrNoProduct].
func (s *Store) Product(ctx context.Context, sku string) (model.Product, error) {
	return scanProduct(s.reads.QueryRowContext(ctx, selectProduct, sku))
}

// Product is like [Store.Product].
func (tx *Tx) Product(sku string) (model.Product, error) {
	return scanProduct(tx.sql.QueryRowContext(tx.ctx, selectProduct, sku))
}

func scanProduct(row *sql.Row) (p model.Product, err error) {
	if err = row.Scan(&p.SKU, &p.Name, &p.Stock); errors.Is(err, sql.ErrNoRows) {
		err = model.ErrNoProduct
	}
	return p, err
}

// SaveProduct creates or replaces a product.
func (tx *Tx) SaveProduct(p model.Product) error {
	return tx.exec(`
		INSERT INTO products (sku, name, stock) VALUES (?, ?, ?)
		ON CONFLICT (sku) DO UPDATE SET name = excluded.name, stock = excluded.stock`, p.SKU, p.Name, p.Stock)
}
