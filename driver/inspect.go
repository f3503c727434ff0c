package driver

import (
	"context"
	"time"
)

// An Inspector is a Backend that can show who holds and waits. Its methods
// return promptly when ctx ends, and report an outage as ErrUnavailable.
type Inspector interface {
	// Keys returns the keys in use that start with prefix, in any order. It may
	// repeat some, and add some that are idle.
	Keys(ctx context.Context, prefix string) ([]string, error)

	// Inspect returns a LockInfo for each of keys, in their order. They need
	// not all be of one moment. A fault of one key goes in its Err.
	Inspect(ctx context.Context, keys []string) ([]LockInfo, error)

	// ListsWaiters reports whether the store knows its waiters. Without them
	// there is no detection of deadlocks.
	ListsWaiters() bool
}

// A Revoker is a Backend that can take a lock away from a holder.
type Revoker interface {
	// Revoke makes every later renewal of one holder fail with ErrRevoked, and
	// has its [Request.Recheck] called. The claim keeps the key until it is
	// released or expires, because its work may still be running.
	//
	// Revoking a claim again is no error. If no holder of key has the id, the
	// error is ErrNotHeld.
	Revoke(ctx context.Context, key, id string) error
}

// A LockInfo is what the store has for one key. An idle key has no claims.
type LockInfo struct {
	Key     string
	Holders []ClaimInfo // in the order that they were granted
	Waiters []ClaimInfo // in the order that they will be served

	// Err is why the store refused to show this key, such as a missing
	// permission. Its claims are then unknown.
	Err error
}

// A ClaimInfo describes a holder or a waiter.
type ClaimInfo struct {
	// ID is opaque, and is never used for another claim.
	ID string

	Identity string
	Labels   map[string]string
	Mode     Mode
	Limit    int   // the semaphore's, if Mode is Counted
	Token    int64 // 0 for a waiter

	// Since is when a holder was granted or a waiter arrived, on the store's
	// clock, and Age is how long ago that was. ZooKeeper knows only the arrival.
	Since time.Time
	Age   time.Duration

	// TimeLeft is the longest that the claim can last without another renewal.
	// It is 0 for a foreign claim that is not known to expire.
	TimeLeft time.Duration

	// Ticket is empty unless the claim is a ticket's, which no process keeps
	// alive. It is a digest, and is of no use in place of the ticket.
	Ticket string

	// Revoked means that the holder can no longer renew.
	Revoked bool

	// Foreign means that dlock did not write the claim. It has no ID, and
	// nothing is known of it but perhaps its times.
	Foreign bool

	// Nesting is what a waiter holds meanwhile, or nil.
	Nesting *Nesting
}

// A Nesting is what one call holds while it waits for another key.
type Nesting struct {
	ID    string // by which the call's client knows it among the waiters
	Holds []Hold
}

// A Hold names one holder of a key by its token.
type Hold struct {
	Key   string
	Token int64
}
