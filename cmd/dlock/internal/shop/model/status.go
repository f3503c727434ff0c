package model

import (
	"slices"

	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/internal/message"
)

// A Status is where an order stands.
type Status string

// The statuses of an order that is in the database.
const (
	Created   Status = "created"
	Paid      Status = "paid"
	Shipped   Status = "shipped"
	Cancelled Status = "cancelled"
	Rejected  Status = "rejected" // it was queued, and there was no stock for it
)

// The statuses of an order that is only in the queue.
const (
	Queued Status = "queued"
	Failed Status = "failed" // it is a dead letter
)

// StoredStatuses are those that a list of orders can be narrowed to.
var StoredStatuses = []Status{Created, Paid, Shipped, Cancelled, Rejected}

var nextStatuses = map[Status][]Status{
	Created: {Paid, Cancelled},
	Paid:    {Shipped, Cancelled},
}

// IsPlaced reports whether the order has ever had its stock.
func (s Status) IsPlaced() bool { return s != Queued && s != Failed && s != Rejected }

// CheckChange returns a [*api.StateError] unless an order may go from s to next.
func (s Status) CheckChange(next Status) error {
	if !slices.Contains(nextStatuses[s], next) {
		return &api.StateError{Reason: message.New("order-status", "the order is {status}, and so cannot be {next}", s, next)}
	}
	return nil
}
