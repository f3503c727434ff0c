package model

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/internal/message"
	"github.com/go-dlock/dlock/internal/webapi"
)

const maxItems = 100

// An Order is a request for stock. It has that stock while it is created, paid or shipped.
type Order struct {
	ID        string      `json:"id"`
	Status    Status      `json:"status"`
	Reason    string      `json:"reason,omitempty"` // why it was rejected, or has failed
	Items     []Item      `json:"items"`            // one for each product
	CreatedAt webapi.Time `json:"created_at" db:"created_at"`
	UpdatedAt webapi.Time `json:"updated_at" db:"updated_at"`

	Message     *message.Message `json:"message,omitempty" db:"-"` // of Reason
	Fingerprint string           `json:"-"`                        // of its RequestKey
}

// An Item is one line of an order.
type Item struct {
	SKU      string `json:"sku"`
	Quantity int64  `json:"quantity"`
}

// A RequestKey stands for the request that made a change, so that a repeat
// makes no other. The zero value is a request without one.
type RequestKey struct {
	ID          string
	Fingerprint string // of the request's body
}

// NewOrder returns an order for items, or a [*webapi.FieldError]. Its id follows from
// key, so the table's primary key keeps a repeat from being stored.
func NewOrder(items []Item, key RequestKey) (Order, error) {
	if err := validateItems(items); err != nil {
		return Order{}, err
	}
	id, now := api.NewID(), webapi.Now()
	if key.ID != "" {
		id = uuid.NewSHA1(uuid.Nil, []byte(key.ID)).String()
	}
	return Order{ID: id, Status: Created, Items: mergeItems(items), CreatedAt: now, UpdatedAt: now, Fingerprint: key.Fingerprint}, nil
}

// ItemsBySKU returns the items in the order in which transactions must lock
// their stock, so that no two can deadlock.
func (o Order) ItemsBySKU() []Item {
	return slices.SortedFunc(slices.Values(o.Items), func(a, b Item) int { return cmp.Compare(a.SKU, b.SKU) })
}

func validateItems(items []Item) error {
	if len(items) == 0 || len(items) > maxItems {
		return webapi.BadField("items", fmt.Sprintf("must list from 1 to %d items", maxItems))
	}
	for i, item := range items {
		if err := cmp.Or(checkSKU(ItemField(i, "sku"), item.SKU), webapi.CheckRange(ItemField(i, "quantity"), item.Quantity, 1, maxUnits)); err != nil {
			return err
		}
	}
	return nil
}

// ItemField names a field of an order's i-th item.
func ItemField(i int, name string) string { return fmt.Sprintf("items[%d].%s", i, name) }

// mergeItems adds up the items that name the same product.
func mergeItems(items []Item) []Item {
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
