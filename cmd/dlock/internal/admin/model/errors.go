package model

import (
	"errors"
	"fmt"
	"time"
)

var (
	// ErrUnavailable means that the database or Redis did not answer, or cannot
	// serve for now. A change may have been made all the same.
	ErrUnavailable = errors.New("unavailable")

	// ErrUnconfirmed means that a change was sent, and may or may not have been made.
	ErrUnconfirmed = errors.New("it may have taken effect all the same")

	// ErrExists means that a record with the same identity is stored already.
	ErrExists = errors.New("it exists already")

	// ErrKeyReused means that a [RequestKey] belongs to another request.
	ErrKeyReused = errors.New("the key belongs to another request")

	// ErrContended means that an order kept losing to others until its time was up.
	ErrContended = errors.New("other orders kept changing the stock first")

	// ErrQueueFull means that the queue has no room for an order.
	ErrQueueFull = errors.New("the queue is full")
)

// A NotFoundError says that there is no such record.
type NotFoundError struct{ Kind string }

func (e *NotFoundError) Error() string { return "there is no such " + e.Kind }

// The records that can be missing.
var (
	ErrNoProduct    = &NotFoundError{"product"}
	ErrNoOrder      = &NotFoundError{"order"}
	ErrNoToken      = &NotFoundError{"token"}
	ErrNoJob        = &NotFoundError{"job"}
	ErrNoDeadLetter = &NotFoundError{"dead letter"}
)

// A StateError says why a record, as it is now, does not allow a change.
type StateError struct{ Reason string }

func (e *StateError) Error() string { return e.Reason }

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
