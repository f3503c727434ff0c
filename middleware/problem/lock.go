package problem

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/internal/refusal"
)

// ForLock returns the problem that the middleware would answer err with, so
// that a handler which takes a lock itself can answer alike. It returns nil
// unless err has a [*dlock.Error] in it.
//
// Unless the lock was lost, that answer says that nothing was done. So
// Idempotent and Debounce do not keep the response, whatever its status, provided
// that the lock was asked for with the request's context and no other is granted later.
func ForLock(err error) *Details {
	if !errors.As(err, new(*dlock.Error)) {
		return nil
	}
	d := &Details{Status: http.StatusServiceUnavailable, Detail: "Nothing was done. Try again.", RetryAfter: time.Second, Err: err}
	switch {
	case errors.Is(err, dlock.ErrLost):
		d.Type, d.Title, d.RetryAfter = TypeLost, "The lock was lost", 0
		d.Detail = "The request may have taken effect, in whole or in part. Check before you repeat it."
	case errors.Is(err, dlock.ErrClosed):
		d.Type, d.Title = TypeShuttingDown, "The server is shutting down"
	case errors.Is(err, context.Canceled):
		d.Type, d.Title = TypeCancelled, cancelledTitle
	case errors.Is(err, dlock.ErrBusy):
		d.Type, d.Title, d.Status = TypeBusy, "Another request holds the lock", http.StatusConflict
	case errors.Is(err, dlock.ErrCycle):
		d.Type, d.Title, d.Status = TypeDeadlock, "The request gave way to end a deadlock", http.StatusConflict
	case errors.Is(err, dlock.ErrUnavailable):
		d.Type, d.Title = TypeUnavailable, "The store is unavailable"
	case errors.Is(err, context.DeadlineExceeded): // before the store was asked
		d.Type, d.Title = TypeCancelled, cancelledTitle
	default:
		d.Type, d.Title, d.RetryAfter = TypeMisconfigured, "The server is set up wrongly", 0
		d.Status, d.Detail = http.StatusInternalServerError, "Nothing was done. The server's log has the cause."
	}
	if d.Type != TypeLost {
		noteRefusal(err)
	}
	return d
}

// ForTicket is like [ForLock], for an error of [dlock.Client.Resume] or
// [dlock.Client.Extend], where a loss means that nothing was done.
func ForTicket(err error) *Details {
	if !errors.Is(err, dlock.ErrLost) {
		return ForLock(err)
	}
	d := &Details{Type: TypeTicketEnded, Status: http.StatusGone, Title: "The lock is no longer yours", Err: err}
	d.Detail = "Nothing was done. The ticket has expired, or was released or taken over."
	if errors.Is(err, dlock.ErrRevoked) {
		d.Detail = "Nothing was done. An operator has revoked the ticket. Stop its work, and release it."
	}
	noteRefusal(err)
	return d
}

func noteRefusal(err error) {
	if note := refusal.Of[dlock.Error](err).Note; note != nil {
		note.Reported.Store(true)
	}
}

const cancelledTitle = "The request ended before its turn"
