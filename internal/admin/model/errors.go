package model

import (
	"errors"
	"fmt"
)

// ErrNoProduct means that no product has the SKU.
var ErrNoProduct = errors.New("no product has this SKU")

// ErrKeyReused means that a [RequestKey] belongs to an order from another request.
var ErrKeyReused = errors.New("the key belongs to another order")

// A FieldError says which part of the input is wrong.
type FieldError struct {
	Field  string // as in the JSON, such as "items[0].quantity"
	Reason string // continues a sentence that starts with the field
}

func (e *FieldError) Error() string { return e.Field + " " + e.Reason }

// An OutOfStockError says which product there is too little of.
type OutOfStockError struct {
	Item
	Stock int64
}

func (e *OutOfStockError) Error() string {
	return fmt.Sprintf("%q is out of stock: %d ordered, %d left", e.SKU, e.Quantity, e.Stock)
}
