package store

import (
	"context"

	"github.com/go-dlock/dlock/cmd/dlock/internal/database"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/model"
)

// Every change of stock here is conditional, or made under the rows' own locks.
// So instances with different strategies can share a database.

const selectStock = `SELECT units, version FROM dlock_stock WHERE sku = ? ORDER BY stripe`

// Stock returns a product's stock as of one moment.
func (s *Store) Stock(ctx context.Context, sku string) (model.Stock, error) {
	return database.All[model.Stripe](s.Read(ctx), selectStock, sku)
}

// Stock is like [Store.Stock].
func (tx *Tx) Stock(sku string) (model.Stock, error) {
	return database.All[model.Stripe](tx, selectStock, sku)
}

const takeUnits = `UPDATE dlock_stock SET units = units - ?, version = version + 1 WHERE sku = ? AND stripe = ? AND units >= ?`

// Take takes item from one stripe, if that has enough.
func (tx *Tx) Take(item model.Item, stripe int) (taken bool, err error) {
	return tx.Change(takeUnits, item.Quantity, item.SKU, stripe, item.Quantity)
}

// TakeIfUnchanged takes item from stripe 0, if that is still at version.
func (tx *Tx) TakeIfUnchanged(item model.Item, version int64) (taken bool, err error) {
	return tx.Change(takeUnits+` AND version = ?`, item.Quantity, item.SKU, 0, item.Quantity, version)
}

// TakeFromAll takes item from a product's whole stock, and leaves the rest spread
// over so many stripes. If it cannot, its error is that of [model.Stock.Check].
func (tx *Tx) TakeFromAll(item model.Item, stripes int) error {
	stock, err := tx.lockStock(item.SKU)
	if err == nil {
		err = stock.Check(item)
	}
	if err != nil {
		return err
	}
	return tx.spreadStock(item.SKU, stock.Total()-item.Quantity, stripes)
}

// Return puts item back in stock.
func (tx *Tx) Return(item model.Item) error {
	return tx.Exec(`UPDATE dlock_stock SET units = units + ?, version = version + 1 WHERE sku = ? AND stripe = 0`, item.Quantity, item.SKU)
}

// lockStock locks stripe 0 in a statement of its own. Whoever adds stripes holds
// that row, and a single statement that waited for it would not see the new ones.
func (tx *Tx) lockStock(sku string) (model.Stock, error) {
	if first, err := database.All[model.Stripe](tx, selectStock+` LIMIT 1`+tx.ForUpdate, sku); len(first) == 0 {
		return nil, err
	}
	return database.All[model.Stripe](tx, selectStock+tx.ForUpdate, sku)
}

// spreadStock divides units evenly among stripes. The caller must have called lockStock.
func (tx *Tx) spreadStock(sku string, units int64, stripes int) error {
	share := func(stripe int) int64 { return (units + int64(stripes-1-stripe)) / int64(stripes) }
	err := tx.Exec(`UPDATE dlock_stock SET units = ?, version = version + 1 WHERE sku = ? AND stripe = 0`, share(0), sku)
	if err == nil {
		err = tx.Exec(`DELETE FROM dlock_stock WHERE sku = ? AND stripe > 0`, sku)
	}
	if err != nil || stripes == 1 {
		return err
	}
	var rows []any
	for stripe := 1; stripe < stripes; stripe++ {
		rows = append(rows, sku, stripe, share(stripe))
	}
	return tx.Exec(`INSERT INTO dlock_stock (sku, stripe, units, version) VALUES `+database.Placeholders("(?, ?, ?, 0)", stripes-1), rows...)
}
