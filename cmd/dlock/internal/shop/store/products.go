package store

import (
	"context"
	"strings"

	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/cmd/dlock/internal/database"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/model"
	"github.com/go-dlock/dlock/internal/message"
	"github.com/go-dlock/dlock/internal/webapi"
)

const selectProducts = `SELECT sku, name, (SELECT SUM(units) FROM dlock_stock s WHERE s.sku = p.sku) AS stock FROM dlock_products p`

// Product returns a product, or [model.ErrNoProduct].
func (s *Store) Product(ctx context.Context, sku string) (model.Product, error) {
	return readProduct(s.Read(ctx), sku)
}

// Product is like [Store.Product].
func (tx *Tx) Product(sku string) (model.Product, error) { return readProduct(tx, sku) }

func readProduct(q database.Querier, sku string) (model.Product, error) {
	p, err := database.One[model.Product](q, selectProducts+` WHERE sku = ?`, sku)
	return p, database.OrMissing(err, model.ErrNoProduct)
}

// Products lists the products by SKU.
func (s *Store) Products(ctx context.Context, w api.Window) (api.Page[model.Product], error) {
	found, err := database.All[model.Product](s.Read(ctx), selectProducts+` WHERE sku > ? ORDER BY sku LIMIT ?`, w.After, w.Limit+1)
	return api.NewPage(w, found, skuOf), err
}

// searchBatch is how many products a search reads at a time.
const searchBatch = 5000

// SearchProducts is like Products, for those that have text in their SKU or name, in any
// case. It compares them here, since no two databases agree on the case of other letters than ASCII's.
func (s *Store) SearchProducts(ctx context.Context, text string, w api.Window) (page api.Page[model.Product], _ error) {
	var skus []any
	text = strings.ToLower(text)
	for after, more := w.After, true; more && len(skus) <= w.Limit; {
		batch, err := database.All[model.Product](s.Read(ctx), `SELECT sku, name FROM dlock_products WHERE sku > ? ORDER BY sku LIMIT ?`, after, searchBatch)
		if err != nil {
			return page, err
		}
		for _, p := range batch {
			if len(skus) <= w.Limit && (strings.Contains(strings.ToLower(p.SKU), text) || strings.Contains(strings.ToLower(p.Name), text)) {
				skus = append(skus, p.SKU)
			}
			after = p.SKU
		}
		more = len(batch) == searchBatch
	}
	if len(skus) == 0 {
		return api.NewPage(w, nil, skuOf), nil
	}
	found, err := database.All[model.Product](s.Read(ctx), selectProducts+` WHERE sku IN (`+database.Placeholders("?", len(skus))+`) ORDER BY sku`, skus...)
	return api.NewPage(w, found, skuOf), err
}

func skuOf(p model.Product) string { return p.SKU }

// LockProduct is like [Store.Product]. It waits for the orders under way, and makes later ones wait.
func (tx *Tx) LockProduct(sku string) (model.Product, error) {
	if _, err := tx.lockStock(sku); err != nil {
		return model.Product{}, err
	}
	return tx.Product(sku)
}

// RecordAdjustment records a request's key, unless it has been before. The caller must have called LockProduct.
func (tx *Tx) RecordAdjustment(key model.RequestKey) (isRepeat bool, err error) {
	earlier, err := database.All[string](tx, `SELECT fingerprint FROM dlock_adjustments WHERE id = ?`, key.ID)
	switch {
	case err != nil:
		return false, err
	case len(earlier) == 0:
		return false, tx.Exec(`INSERT INTO dlock_adjustments (id, fingerprint, created_at) VALUES (?, ?, ?)`, key.ID, key.Fingerprint, webapi.Now())
	case earlier[0] != key.Fingerprint:
		return false, api.ErrKeyReused
	}
	return true, nil
}

// SaveProduct creates or replaces a product, and returns the one that it replaced, if any.
func (tx *Tx) SaveProduct(p model.Product) (*model.Product, error) {
	stock, err := tx.lockStock(p.SKU)
	if err != nil {
		return nil, err
	} else if len(stock) == 0 {
		return nil, tx.addProduct(p)
	}
	before, err := tx.Product(p.SKU)
	if err == nil {
		err = tx.Exec(`UPDATE dlock_products SET name = ? WHERE sku = ?`, p.Name, p.SKU)
	}
	if err == nil {
		err = tx.spreadStock(p.SKU, p.Stock, len(stock))
	}
	return &before, err
}

func (tx *Tx) addProduct(p model.Product) error {
	if err := tx.Exec(`INSERT INTO dlock_products (sku, name) VALUES (?, ?)`, p.SKU, p.Name); err != nil {
		return err
	}
	return tx.Exec(`INSERT INTO dlock_stock (sku, stripe, units, version) VALUES (?, 0, ?, 0)`, p.SKU, p.Stock)
}

// DeleteProduct deletes a product and returns it, unless an order that could still be cancelled has it.
func (tx *Tx) DeleteProduct(sku string) (model.Product, error) {
	p, err := tx.LockProduct(sku)
	if err != nil {
		return p, err
	}
	open, err := database.All[string](tx, `SELECT o.id FROM dlock_order_items i JOIN dlock_orders o ON o.id = i.order_id
		WHERE i.sku = ? AND o.status IN (?, ?) LIMIT 1`, sku, model.Created, model.Paid)
	if len(open) > 0 {
		err = &api.StateError{Reason: message.New("in-open-order", "the product is in orders that are neither shipped nor cancelled, such as {order}", open[0])}
	}
	if err == nil {
		err = tx.Exec(`DELETE FROM dlock_stock WHERE sku = ?`, sku)
	}
	if err == nil {
		err = tx.Exec(`DELETE FROM dlock_products WHERE sku = ?`, sku)
	}
	return p, err
}
