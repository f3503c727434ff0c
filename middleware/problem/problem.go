// Package problem describes why middleware refused a request, as an RFC 9457
// problem with one type for each cause.
package problem

import (
	"cmp"
	"encoding/json"
	"net/http"
	"time"

	"github.com/go-dlock/dlock/middleware/internal/retryafter"
)

// The values of [Details.Type], with the status that each is sent with.
const (
	TypeBodyTooLarge  = "urn:dlock:problem:body-too-large"    // 413: more than the middleware may read
	TypeBadCaller     = "urn:dlock:problem:bad-caller"        // 400: the caller function failed, or gave no name
	TypeUnavailable   = "urn:dlock:problem:store-unavailable" // 503: the store did not answer
	TypeShuttingDown  = "urn:dlock:problem:shutting-down"     // 503: the client is closed
	TypeCancelled     = "urn:dlock:problem:cancelled"         // 503: the request ended before its turn
	TypeMisconfigured = "urn:dlock:problem:misconfigured"     // 500: the log has the cause

	TypeBusy     = "urn:dlock:problem:lock-busy" // 409: the wait ran out
	TypeDeadlock = "urn:dlock:problem:deadlock"  // 409: it waited for a request that waited for it
	TypeBadKey   = "urn:dlock:problem:bad-key"   // 400: the request names no valid lock
	TypeLost     = "urn:dlock:problem:lock-lost" // 503: the only one for which the handler has run

	TypeBadTicket   = "urn:dlock:problem:bad-ticket"   // 400: it is missing, malformed, or for another lock
	TypeTicketEnded = "urn:dlock:problem:ticket-ended" // 410: it has expired, or was released, revoked or taken over
	TypeNoTakeOver  = "urn:dlock:problem:no-take-over" // 403: the app does not let this caller take the lock over

	TypeRateLimited = "urn:dlock:problem:rate-limited" // 429: the caller's bucket has too few tokens
	TypeBadCost     = "urn:dlock:problem:bad-cost"     // 400: the cost function failed, or no bucket is that large

	TypeBadIdempotencyKey = "urn:dlock:problem:bad-idempotency-key" // 400: it is malformed, or required and missing
	TypeBodyUnreadable    = "urn:dlock:problem:body-unreadable"     // 400: it broke off, or is not JSON where that is needed
	TypeInFlight          = "urn:dlock:problem:in-flight"           // 409: the first request is still running
	TypeRepeated          = "urn:dlock:problem:repeated"            // 409: Debounce is set to refuse repeats
	TypeNotAcceptable     = "urn:dlock:problem:not-acceptable"      // 406: the first response has an encoding that the repeat does not accept
	TypeResponseNotKept   = "urn:dlock:problem:response-not-kept"   // 410: the first request has run
	TypeKeyReused         = "urn:dlock:problem:key-reused"          // 422: the first request had another payload
)

// Details is one problem. It is an error too, so that a key function can
// return one to choose the answer.
type Details struct {
	Type   string `json:"type,omitempty"`
	Title  string `json:"title,omitempty"`
	Status int    `json:"status"`
	Detail string `json:"detail,omitempty"`

	// Holder is who has an edit lock, or nil if the caller may learn nothing of that.
	Holder *Holder `json:"holder,omitempty"`

	// RetryAfter, if positive, is sent as a header, rounded up to whole seconds.
	RetryAfter time.Duration `json:"-"`

	// Err is the cause. It may name keys and servers, so it is never sent.
	Err error `json:"-"`
}

// A Holder is who is editing a record, as far as the app tells.
type Holder struct {
	Name  string    `json:"name,omitempty"`
	Since time.Time `json:"since,omitzero"`

	// TakeOver is empty unless the caller may take the lock over, by sending it back.
	TakeOver string `json:"take_over,omitempty"`
}

func (d *Details) Error() string { return cmp.Or(d.Detail, d.Title, http.StatusText(d.Status)) }

// Unwrap returns the cause.
func (d *Details) Unwrap() error { return d.Err }

// Write sends d as application/problem+json.
func (d *Details) Write(w http.ResponseWriter) {
	retryafter.Set(w.Header(), d.RetryAfter)
	w.Header().Set("Content-Type", "application/problem+json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(d.Status)
	_ = json.NewEncoder(w).Encode(d) // it fails only if the caller has gone
}
