package model

import (
	"errors"
	"fmt"
	"time"

	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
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

// An OutOfStockError says which product there is too little of.
type OutOfStockError struct {
	Item
	Stock int64
}

func (e *OutOfStockError) Error() string {
	return fmt.Sprintf("%q is out of stock: %d ordered, %d left", e.SKU, e.Quantity, e.Stock)
}

// An UnknownProductError says which product of an order does not exist.
type UnknownProductError struct{ SKU string }

func (e *UnknownProductError) Error() string { return fmt.Sprintf("no product has the SKU %q", e.SKU) }

// IsRefusal reports whether err is a final "no" to an order.
func IsRefusal(err error) bool {
	return errors.As(err, new(*OutOfStockError)) || errors.As(err, new(*UnknownProductError))
}

// A TooFastError says when the queue will admit another order.
type TooFastError struct{ RetryAfter time.Duration }

func (*TooFastError) Error() string { return "orders come faster than the queue admits them" }
