package driver

import (
	"context"
	"time"
)

// A Ticketer is a Backend whose claims can outlive the client that made them.
//
// It stores [Request.Ticket] with a claim, returns the claim's id in its [Grant],
// and keeps nothing in the client for that claim once Acquire has returned. Its
// methods work from any client of the store. They return promptly when ctx ends,
// and within a bounded time in any case.
//
// Both fail with ErrLost, and change nothing, unless a holder of the key has the
// ticket's ID and Digest.
//
// A claim can be in use by one user at a time, until an expiry. The store must
// check that in the same step as it acts, so that no request, however late,
// removes a claim from under a lease.
type Ticketer interface {
	// ExtendTicket renews the claim. It fails with ErrRevoked as Renew does, and
	// with ErrLost if the claim was not granted the ticket's Token.
	//
	// With a positive UseFor, it also has the claim in use by User for that long,
	// or fails with ErrBusy if it is in use by another. With 0, it ends any use by User.
	ExtendTicket(ctx context.Context, t Ticket) (Grant, error)

	// ReleaseTicket removes the claim, even if it is revoked, or fails with
	// ErrBusy if it is in use by another than User. It needs no TTL.
	ReleaseTicket(ctx context.Context, t Ticket) error
}

// A Ticket names a holder to a [Ticketer]. Its ID and Token come from outside the
// process, and may be any values.
type Ticket struct {
	Key    string
	ID     string
	Digest string // the claim's Request.Ticket
	Token  int64
	TTL    time.Duration

	User   string        // a random name in base32, for one lease or one call
	UseFor time.Duration // at most the TTL
}
