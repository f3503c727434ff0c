package model

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

const maxItems = 100

// An Order is stock that has been sold.
type Order struct {
	ID        string    `json:"id"`
	Items     []Item    `json:"items"` // one for each product
	CreatedAt time.Time `json:"created_at"`
}

// A RequestKey stands for the request that placed an order, so that a repeat
// places no other. The zero value is a request without one.
type RequestKey struct {
	ID          string
	Fingerprint string // of the request's body
}

// KeyRetention is how long a [RequestKey] is remembered.
const KeyRetention = 24 * time.Hour

// An Item is one line of an order.
type Item struct {
	SKU      string `json:"sku"`
	Quantity int64  `json:"quantity"`
}

// ValidateItems returns a [*FieldError] unless items may be ordered.
func ValidateItems(items []Item) error {
	if len(items) == 0 || len(items) > maxItems {
		return &FieldError{"items", fmt.Sprintf("must list from 1 to %d items", maxItems)}
	}
	for i, item := range items {
		if err := cmp.Or(checkSKU(ItemField(i, "sku"), item.SKU), checkUnits(ItemField(i, "quantity"), item.Quantity, 1)); err != nil {
			return err
		}
	}
	return nil
}

// ItemField names a field of an order's i-th item.
func ItemField(i int, name string) string { return fmt.Sprintf("items[%d].%s", i, name) }

// MergeItems adds up the items that name the same product.
func MergeItems(items []Item) []Item {
	var merged []Item
	for _, item := range items {
		if i := IndexOf(merged, item.SKU); i >= 0 {
			merged[i].Quantity += item.Quantity
		} else {
			merged = append(merged, item)
		}
	}
	return merged
}

// IndexOf returns the position of the first item for sku, or -1.
func IndexOf(items []Item, sku string) int {
	return slices.IndexFunc(items, func(item Item) bool { return item.SKU == sku })
}
