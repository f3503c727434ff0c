package shop

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/model"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/store"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/strategy"
	"github.com/go-dlock/dlock/internal/message"
)

// rebuildWait is how long a reader waits for the lock before it does without the cache.
const rebuildWait = time.Second

// Products is the catalogue.
//
// The cache has a product's description, which is its name. Its stock is always
// read from the database, since some strategies change that under no lock.
//
// An entry is dropped before the write that outdates it, and rebuilt only under
// the same lock. So no crash can leave a stale one, and the fences in the cache
// and the database stop a holder that was paused.
type Products struct {
	DB    *store.Store
	Locks *dlock.Client
	Cache Cache // nil for none
}

// Product returns a product, or [model.ErrNoProduct], and whether it was in the cache.
func (s *Products) Product(ctx context.Context, sku string) (p model.Product, cached bool, err error) {
	if !model.IsSKU(sku) {
		return p, false, model.ErrNoProduct
	}
	if s.Cache != nil {
		stock, err := s.DB.Stock(ctx, sku)
		if err != nil || len(stock) == 0 {
			return p, false, cmp.Or[error](err, model.ErrNoProduct)
		}
		if name, rebuilt, err := s.cachedName(ctx, sku); err == nil {
			return model.Product{SKU: sku, Name: name, Stock: stock.Total()}, !rebuilt, nil
		}
	}
	p, err = s.DB.Product(ctx, sku)
	return p, false, err
}

func (s *Products) cachedName(ctx context.Context, sku string) (name string, rebuilt bool, err error) {
	if name, err := s.Cache.Get(ctx, sku); name != "" || err != nil {
		return name, false, err
	}
	lease, err := s.Locks.Mutex(strategy.ProductKey(sku), dlock.WithWaitTimeout(rebuildWait)).Lock(ctx)
	if err != nil {
		return "", false, err
	}
	defer lease.Unlock()
	if name, err := s.Cache.Get(ctx, sku); name != "" || err != nil { // whoever was ahead has rebuilt it
		return name, false, err
	}
	// The fence keeps a writer who has lost the lock from committing after this read.
	err = s.DB.Fenced(lease.Context(ctx), lease, func(tx *store.Tx) error {
		p, err := tx.Product(sku)
		name = p.Name
		return err
	})
	if err != nil {
		return "", false, err
	}
	return name, true, s.Cache.Put(ctx, sku, name, lease.Token())
}

// List returns, by SKU and from the database, the products that have search in their SKU or name.
func (s *Products) List(ctx context.Context, search string, w api.Window) (api.Page[model.Product], error) {
	if search != "" {
		return s.DB.SearchProducts(ctx, search, w)
	}
	return s.DB.Products(ctx, w)
}

// Save creates or replaces a valid product. ctx must hold its lock.
func (s *Products) Save(ctx context.Context, by api.Actor, p model.Product) error {
	return s.write(ctx, p.SKU, func(tx *store.Tx) error { return save(tx, by, p) })
}

// Create is like Save, but replaces nothing.
func (s *Products) Create(ctx context.Context, by api.Actor, p model.Product) error {
	return s.write(ctx, p.SKU, func(tx *store.Tx) error {
		if _, err := tx.Product(p.SKU); !errors.Is(err, model.ErrNoProduct) {
			return cmp.Or[error](err, &api.StateError{Reason: message.New("sku-taken", "a product has that SKU already").At("sku")})
		}
		return save(tx, by, p)
	})
}

// Adjust changes a product as it is now, and returns it. ctx must hold its lock.
// Unless key is empty, a repeat with the same one changes nothing.
func (s *Products) Adjust(ctx context.Context, by api.Actor, sku, key string, change model.Adjustment, seen api.Expected) (p model.Product, err error) {
	err = s.write(ctx, sku, func(tx *store.Tx) (err error) {
		p, err = tx.LockProduct(sku)
		if err != nil {
			return err
		}
		if key != "" {
			body, _ := json.Marshal(change) // it always encodes
			request := model.RequestKey{ID: hash(fmt.Sprintf("%q %q %q", by.Name, sku, key)), Fingerprint: hash(string(body))}
			if isRepeat, err := tx.RecordAdjustment(request); isRepeat || err != nil {
				return err
			}
		}
		if err := checkProduct(p, seen); err != nil {
			return err
		}
		p, err = change.Apply(p)
		if err != nil {
			return err
		}
		return save(tx, by, p)
	})
	return p, err
}

func save(tx *store.Tx, by api.Actor, p model.Product) error {
	before, err := tx.SaveProduct(p)
	if err != nil {
		return err
	}
	detail := api.ProductCreated.With(p.Name, p.Stock)
	if before != nil {
		detail = api.ProductReplaced.With(p.Name, p.Stock, before.Name, before.Stock)
	}
	return tx.Audit(by.Did("product.save", p.SKU, detail))
}

// Delete deletes a product that is in no open order. ctx must hold its lock.
func (s *Products) Delete(ctx context.Context, by api.Actor, sku string, seen api.Expected) error {
	return s.write(ctx, sku, func(tx *store.Tx) error {
		before, err := tx.DeleteProduct(sku)
		if err := cmp.Or(err, checkProduct(before, seen)); err != nil {
			return err
		}
		return tx.Audit(by.Did("product.delete", sku, api.ProductDeleted.With(before.Name, before.Stock)))
	})
}

func (s *Products) write(ctx context.Context, sku string, change func(*store.Tx) error) error {
	lease, _ := dlock.FromContext(ctx, strategy.ProductKey(sku))
	if s.Cache != nil {
		if err := s.Cache.Put(ctx, sku, "", lease.Token()); err != nil {
			return err
		}
	}
	return s.DB.Fenced(ctx, lease, change)
}

func checkProduct(p model.Product, seen api.Expected) error {
	return cmp.Or(seen.Check("name", p.Name), seen.Check("stock", strconv.FormatInt(p.Stock, 10)))
}

func hash(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
