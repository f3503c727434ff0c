package driver

import (
	"errors"
	"fmt"
)

// The errors that a backend returns, wrapped with their cause where there is
// one. Package dlock exports and documents the same values.
var (
	ErrBusy        = errors.New("lock is busy")
	ErrUnavailable = errors.New("lock store is unavailable")
	ErrLost        = errors.New("lease was lost")
	ErrRevoked     = fmt.Errorf("%w: an operator revoked it", ErrLost)
	ErrNotHeld     = errors.New("the claim does not hold the lock")
	ErrConflict    = errors.New("key is in use as another kind of lock")
	ErrInvalid     = errors.New("invalid argument")
	ErrClosed      = errors.New("client is closed")
)

// ErrTicketEnded is the ErrLost of a [Ticketer], so that every backend words it alike.
var ErrTicketEnded = fmt.Errorf("%w: its ticket has expired, or was released or taken over", ErrLost)

// ErrTooManyWaiters is the ErrBusy of [Request.MaxWaiters].
var ErrTooManyWaiters = fmt.Errorf("%w: as many are waiting for it as WithMaxWaiters allows", ErrBusy)

// Conflict returns ErrConflict for a key that is in use with the given
// [Request.Limit], so that every backend words it alike.
func Conflict(limit int) error {
	if limit == 0 {
		return fmt.Errorf("%w: a mutex", ErrConflict)
	}
	return fmt.Errorf("%w: a semaphore with a limit of %d", ErrConflict, limit)
}
