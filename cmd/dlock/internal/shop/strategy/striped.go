package strategy

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/model"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/store"
)

// striped splits a product's stock into stripes with a lock each, so that
// buyers of one product can go side by side. One that no stripe can supply takes
// the product's own lock and all its rows, and spreads what is left anew.
type striped struct{ Deps }

const (
	// everyStripe stands for all of a product's stripes.
	everyStripe = -1

	// maxMisses is how often an order may find its stripes emptied by others
	// before it takes them all, which cannot miss.
	maxMisses = 3
)

var errMissed = errors.New("the stripe no longer has enough")

func (s striped) Place(ctx context.Context, order model.Order) (model.Status, error) {
	for misses := 0; ; misses++ {
		stocks, err := checkStock(ctx, s.DB, order)
		if err != nil {
			return "", err
		}
		chosen := make(map[string]int)
		for _, item := range order.Items {
			chosen[item.SKU] = everyStripe
			if misses < maxMisses {
				chosen[item.SKU] = s.choose(stocks[item.SKU], item)
			}
		}
		if err := s.takeFrom(ctx, chosen, order); !errors.Is(err, errMissed) {
			return model.Created, err
		}
	}
}

// choose returns any stripe that seems to have enough.
func (s striped) choose(stock model.Stock, item model.Item) int {
	if len(stock) == s.Stripes {
		for _, stripe := range rand.Perm(s.Stripes) {
			if stock[stripe].Units >= item.Quantity {
				return stripe
			}
		}
	}
	return everyStripe
}

func (s striped) takeFrom(ctx context.Context, chosen map[string]int, order model.Order) error {
	var keys []string
	for sku, choice := range chosen {
		if choice == everyStripe {
			keys = append(keys, ProductKey(sku))
		} else {
			keys = append(keys, fmt.Sprintf("stripe:%s:%d", sku, choice))
		}
	}
	return s.underLocks(ctx, keys, func(tx *store.Tx) error {
		if err := tx.AddOrder(order); err != nil {
			return err
		}
		for _, item := range order.ItemsBySKU() {
			if err := s.take(tx, item, chosen[item.SKU]); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s striped) take(tx *store.Tx, item model.Item, stripe int) error {
	if stripe == everyStripe {
		return tx.TakeFromAll(item, s.Stripes)
	}
	if taken, err := tx.Take(item, stripe); taken || err != nil {
		return err
	}
	return errMissed
}
