package model

import (
	"errors"
	"time"

	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/internal/message"
)

var (
	// ErrContended means that an order kept losing to others until its time was up.
	ErrContended = errors.New("other orders kept changing the stock first")

	// ErrQueueFull means that the queue has no room for an order.
	ErrQueueFull = errors.New("the queue is full")
)

// The records that can be missing.
var (
	ErrNoProduct    = &api.NotFoundError{Kind: "product"}
	ErrNoOrder      = &api.NotFoundError{Kind: "order"}
	ErrNoJob        = &api.NotFoundError{Kind: "job"}
	ErrNoDeadLetter = &api.NotFoundError{Kind: "dead letter"}
)

// ErrSaleProduct refuses a change that would spoil a flash sale's count.
var ErrSaleProduct = &api.StateError{Reason: message.New("sale-product", "only a flash sale changes its product and its orders")}

// The forms of an order's reason.
var (
	outOfStock       = message.NewForm("too-few", `there is not enough of "{sku}": {ordered} ordered, {left} left`)
	formerOutOfStock = message.NewForm("too-few", `"{sku}" is out of stock: {ordered} ordered, {left} left`)
	unknownProduct   = message.NewForm("no-product", `no product has the SKU "{sku}"`)
	unreadable       = message.NewForm("unreadable-order", "this release cannot read the message")
)

// ErrUnreadable is the reason of a queued order in a format that we do not know.
var ErrUnreadable = &api.StateError{Reason: unreadable.With()}

// ParseReason returns the message of a reason that was stored, or nil.
func ParseReason(reason string) *message.Message {
	return message.Parse(reason, outOfStock, formerOutOfStock, unknownProduct, unreadable)
}

// An OutOfStockError says which product there is too little of.
type OutOfStockError struct {
	Item
	Stock int64
	Field string // of the request, if there is one
}

func (e *OutOfStockError) Error() string { return e.Unwrap().Error() }

// Unwrap returns the message.
func (e *OutOfStockError) Unwrap() error {
	return outOfStock.With(e.SKU, e.Quantity, e.Stock).At(e.Field)
}

// An UnknownProductError says which product of an order does not exist.
type UnknownProductError struct{ SKU string }

func (e *UnknownProductError) Error() string { return unknownProduct.With(e.SKU).Text }

// IsRefusal reports whether err is a final "no" to an order.
func IsRefusal(err error) bool {
	return errors.As(err, new(*OutOfStockError)) || errors.As(err, new(*UnknownProductError))
}

// A TooFastError says when the queue will admit another order.
type TooFastError struct{ RetryAfter time.Duration }

func (*TooFastError) Error() string { return "orders come faster than the queue admits them" }
