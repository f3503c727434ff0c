// Package driver is the contract between package dlock and a store of locks.
// Applications need it only to name the Backend type.
//
// A backend deals in claims: one request for one key. Renewal schedules, loss,
// re-entry, several keys and shutdown belong to package dlock.
//
// The interfaces here never gain methods. The contract grows through optional
// interfaces, such as [Inspector], [Revoker] and [Reserver], and new struct fields, so
// write struct literals with field names. Package drivertest checks a backend against it.
package driver

import (
	"context"
	"log/slog"
	"time"
)

// A Backend is a store of locks. Its methods are safe for concurrent use.
type Backend interface {
	// Claim prepares a request without any I/O, so that a claim whose Acquire
	// timed out can still be released. A request that the store cannot serve
	// safely is errors.ErrUnsupported, never a weaker lock.
	Claim(Request) (Claim, error)

	// Close frees what the backend itself opened. It releases no claim: work
	// may still be running under it.
	Close() error
}

// A Claim is one attempt to hold one key, from before it is sent until it is
// released or expires.
type Claim interface {
	// Acquire asks for the key. It is called at most once, returns promptly
	// when ctx ends, and keeps no reference to ctx.
	//
	// Claims are served in order of arrival: one is granted only if it is
	// compatible with every holder and no earlier claim is waiting. A backend
	// with no queue, such as Redlock, is exempt from the order and must say so.
	// If the key is in use with another Limit, the error is ErrConflict.
	//
	// A claim that may wait rides out passing faults. When ctx ends, the error
	// is ErrBusy or ErrUnavailable, whichever was last true. A fault that will
	// not pass, such as a wrong password, is ErrUnavailable at once.
	//
	// Whatever Acquire returns, the caller follows it with Release.
	Acquire(ctx context.Context) (Grant, error)

	// Renew starts one attempt to extend a granted claim, and does not block.
	// It calls report exactly once, within a bounded time, perhaps before it
	// returns. Attempts may overlap each other and Release.
	//
	// The error is ErrLost if the store no longer holds the claim, and
	// ErrRevoked if it may not be extended. Renewal never creates a claim.
	Renew(report func(Term, error))

	// Release starts one attempt to remove the claim, whatever its state, and
	// reports as Renew does. After ErrUnavailable the caller tries again.
	//
	// The error is ErrLost only if the claim had been granted, the store no
	// longer held it, and no earlier attempt can have removed it. Once nil or
	// ErrLost is reported, a request still on its way must not restore it.
	Release(report func(error))
}

// A Reserver is a Claim whose holder can pass its key on without the store, and needs tokens for that.
type Reserver interface {
	// Reserve is called on a granted exclusive claim, and reports as Renew does. The
	// token is one that the store drew while it held the claim, so every later grant of
	// the key has a higher one. Those from the claim's own up to it are the holder's to use.
	Reserve(report func(token int64, err error))
}

// Mode says whom a claim can share its key with.
type Mode uint8

// The modes of a claim.
const (
	Exclusive Mode = iota // with nobody
	Shared                // with other Shared claims
	Counted               // with other Counted claims, up to the limit
)

// String returns "exclusive", "shared" or "counted".
func (m Mode) String() string { return [...]string{"exclusive", "shared", "counted"}[min(m, Counted)] }

// A Request describes a claim. Package dlock has validated it.
type Request struct {
	Key   string
	Mode  Mode
	Limit int  // the most holders when Counted, otherwise 0
	Wait  bool // queue for a busy key, rather than fail with ErrBusy

	// MaxWaiters, unless it is 0, refuses the claim with ErrTooManyWaiters if it would have
	// to wait behind that many. A backend with no queue counts those of its own client.
	MaxWaiters int

	// TTL is how long the store keeps a claim that is not renewed.
	TTL time.Duration

	// Identity and Labels are kept with the claim for operators. The backend
	// must not change Labels.
	Identity string
	Labels   map[string]string

	// Ticket, unless it is empty, makes the claim one for a [Ticketer]. It is the
	// digest of a secret, as 32 characters of base32, and is never used for another claim.
	Ticket string

	// Nesting, unless it is nil, is kept with the claim for as long as it waits.
	Nesting *Nesting

	// Recheck, unless it is nil, has the client renew its claims on key at
	// once, or all of them if key is empty. A backend calls it when one may have
	// been revoked, even during Acquire. It is the same for all of a client's
	// requests, and does not block.
	Recheck func(key string)

	// Logger takes warnings about the store. It is never nil.
	Logger *slog.Logger
}

// A Grant is the result of a successful Acquire.
type Grant struct {
	// Token is positive, and higher than that of every earlier grant of the key
	// that this one excludes.
	Token int64

	// TokenDomain names the tokens that this one can be compared with. Empty
	// means "clock": a token is at least the store's time in microseconds, so
	// that one from another such store, or from before a loss of data, is lower.
	TokenDomain string

	// ID is the claim's [ClaimInfo.ID]. Only a [Ticketer] must give it.
	ID string

	Term Term
}

// A Term is a span in which the store grants no conflicting claim, as long as
// its clock keeps pace with ours. Package dlock subtracts a margin for drift.
type Term struct {
	// Start is a reading of the monotonic clock, taken no later than the moment
	// from which the store counts: before the request was sent.
	Start  time.Time
	Length time.Duration
}
