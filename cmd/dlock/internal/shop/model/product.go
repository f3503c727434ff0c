// Package model holds the shop's records and the rules that make them valid.
package model

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-dlock/dlock/internal/webapi"
)

const (
	maxSKULength  = 64
	maxNameLength = 200
	maxUnits      = 1_000_000_000
)

// FlashSaleSKU is the product of the demo's flash sales, which delete it with all
// its orders. So nobody else can make or order it.
const FlashSaleSKU = "(flash sale)"

// A Product is something for sale.
type Product struct {
	SKU   string `json:"sku"`
	Name  string `json:"name"`
	Stock int64  `json:"stock"`
}

// Validate returns a [*webapi.FieldError] unless p may be stored.
func (p Product) Validate() error {
	return cmp.Or(checkSKU("sku", p.SKU), checkText("name", p.Name, maxNameLength), checkRange("stock", p.Stock, 0, maxUnits))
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
	return checkRange("add_stock", a.AddStock, -maxUnits, maxUnits)
}

// Apply returns p as adjusted, or a [*webapi.FieldError].
func (a Adjustment) Apply(p Product) (Product, error) {
	adjusted := Product{SKU: p.SKU, Name: *cmp.Or(a.Name, &p.Name), Stock: p.Stock + a.AddStock}
	return adjusted, checkRange("add_stock", a.AddStock, -p.Stock, max(0, maxUnits-p.Stock))
}

// IsSKU reports whether a product could have text as its SKU.
func IsSKU(text string) bool { return text == FlashSaleSKU || checkSKU("", text) == nil }

func checkSKU(field, sku string) error {
	if err := checkText(field, sku, maxSKULength); err != nil {
		return err
	}
	switch {
	case strings.TrimSpace(sku) != sku:
		return &webapi.FieldError{Field: field, Reason: "must not begin or end with a space"}
	case sku == "." || sku == "..":
		return &webapi.FieldError{Field: field, Reason: `must not be "." or "..", which a URL's path cannot have`}
	case sku == FlashSaleSKU:
		return &webapi.FieldError{Field: field, Reason: "is reserved for the demo"}
	}
	return nil
}

func checkText(field, text string, maxLength int) error {
	switch {
	case strings.TrimSpace(text) == "":
		return &webapi.FieldError{Field: field, Reason: "is required"}
	case utf8.RuneCountInString(text) > maxLength:
		return &webapi.FieldError{Field: field, Reason: fmt.Sprintf("must have at most %d characters", maxLength)}
	case !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl):
		return &webapi.FieldError{Field: field, Reason: "must be UTF-8 text without control characters"}
	}
	return nil
}

func checkRange(field string, n, least, most int64) error {
	if n < least || n > most {
		return &webapi.FieldError{Field: field, Reason: fmt.Sprintf("must be from %d to %d", least, most)}
	}
	return nil
}
