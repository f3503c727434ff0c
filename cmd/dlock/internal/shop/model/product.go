// Package model holds the shop's records and the rules that make them valid.
package model

import (
	"cmp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-dlock/dlock/internal/message"
	"github.com/go-dlock/dlock/internal/webapi"
)

const (
	maxSKULength  = 64
	maxNameLength = 200
	maxUnits      = 1_000_000_000
)

// FlashSaleSKU is the product of the demo's flash sales, which delete it with all
// its orders. So nobody else can make, order or change it.
const FlashSaleSKU = "(flash sale)"

// A Product is something for sale.
type Product struct {
	SKU   string `json:"sku"`
	Name  string `json:"name"`
	Stock int64  `json:"stock"`
}

// Validate returns a [*webapi.FieldError] unless p may be stored.
func (p Product) Validate() error {
	return cmp.Or(checkSKU("sku", p.SKU), checkText("name", p.Name, maxNameLength), webapi.CheckRange("stock", p.Stock, 0, maxUnits))
}

// An Adjustment changes a product without undoing the sales since it was read.
type Adjustment struct {
	Name     *string `json:"name"`      // nil leaves it alone
	AddStock int64   `json:"add_stock"` // which may be negative
}

// Validate returns a [*webapi.FieldError] unless a could suit some product.
func (a Adjustment) Validate() error {
	if a.Name != nil {
		if err := checkText("name", *a.Name, maxNameLength); err != nil {
			return err
		}
	}
	return webapi.CheckRange("add_stock", a.AddStock, -maxUnits, maxUnits)
}

// Apply returns p as adjusted, or a [*webapi.FieldError].
func (a Adjustment) Apply(p Product) (Product, error) {
	switch room := max(0, maxUnits-p.Stock); {
	case a.AddStock < -p.Stock:
		return p, &webapi.FieldError{Field: "add_stock", Reason: message.New("takes-too-much", "must take away no more than the {stock} in stock", p.Stock)}
	case a.AddStock > room:
		return p, &webapi.FieldError{Field: "add_stock", Reason: message.New("adds-too-much", "must add no more than {room}, since stock ends at {most}", room, maxUnits)}
	}
	return Product{SKU: p.SKU, Name: *cmp.Or(a.Name, &p.Name), Stock: p.Stock + a.AddStock}, nil
}

// IsSKU reports whether a product could have text as its SKU.
func IsSKU(text string) bool { return text == FlashSaleSKU || checkSKU("", text) == nil }

func checkSKU(field, sku string) error {
	if err := checkText(field, sku, maxSKULength); err != nil {
		return err
	}
	switch {
	case strings.TrimSpace(sku) != sku:
		return &webapi.FieldError{Field: field, Reason: message.New("padded", "must not begin or end with a space")}
	case sku == "." || sku == "..":
		return &webapi.FieldError{Field: field, Reason: message.New("dots", `must not be "." or "..", which a URL's path cannot have`)}
	case sku == FlashSaleSKU:
		return &webapi.FieldError{Field: field, Reason: message.New("reserved", "is reserved for the demo")}
	}
	return nil
}

func checkText(field, text string, maxLength int) error {
	switch {
	case strings.TrimSpace(text) == "":
		return &webapi.FieldError{Field: field, Reason: message.New("required", "is required")}
	case utf8.RuneCountInString(text) > maxLength:
		return &webapi.FieldError{Field: field, Reason: message.New("too-long", "must have at most {most} characters", maxLength)}
	case !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl):
		return &webapi.FieldError{Field: field, Reason: message.New("control-characters", "must be UTF-8 text without control characters")}
	}
	return nil
}
