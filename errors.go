package dlock

import (
	"errors"
	"fmt"

	"github.com/go-dlock/dlock/driver"
)

// Errors to test for with [errors.Is]. They always come wrapped in an [*Error],
// as does [errors.ErrUnsupported] for what a backend cannot do safely.
var (
	// ErrBusy means that others hold the lock or were waiting for it first. It
	// never stands for an outage. [HolderOf] says who has the lock.
	ErrBusy = driver.ErrBusy

	// ErrUnavailable means that the store did not answer or refused to serve.
	ErrUnavailable = driver.ErrUnavailable

	// ErrLost means that a lease ended before it was unlocked, so its work may
	// have overlapped another holder's.
	ErrLost = driver.ErrLost

	// ErrRevoked is the ErrLost of a lease that [Client.Revoke] ended.
	ErrRevoked = driver.ErrRevoked

	// ErrNotHeld means that the claim to revoke is not a holder of the key: it
	// has ended, or still waits.
	ErrNotHeld = driver.ErrNotHeld

	// ErrReleased is why a lease ended when it was unlocked in good time.
	ErrReleased = errors.New("lease was released")

	// ErrDeadlock means that the wait could never end: the call would wait for
	// its own context's lease, or it is ErrCycle.
	ErrDeadlock = errors.New("deadlock")

	// ErrCycle is the ErrDeadlock of the last call to join a cycle of holders
	// that wait for each other. The others go on once it has unlocked what it
	// holds, and it may then try again.
	ErrCycle = fmt.Errorf("%w with other holders", ErrDeadlock)

	// ErrConflict means that the key is in use as a semaphore with another
	// limit, or as a mutex where a semaphore was asked for, or the reverse.
	ErrConflict = driver.ErrConflict

	// ErrInvalid means that a key, limit or option is out of range.
	ErrInvalid = driver.ErrInvalid

	// ErrClosed means that the client is closed or shutting down.
	ErrClosed = driver.ErrClosed
)

// An Error says which operation failed, on which key, and why.
type Error struct {
	Op  string // such as "lock", "hold", "unlock", "revoke" or "fence"
	Key string // empty if the failure concerns no one key
	Err error
}

func (e *Error) Error() string {
	if e.Key == "" {
		return fmt.Sprintf("dlock: %s: %v", e.Op, e.Err)
	}
	return fmt.Sprintf("dlock: %s %.100q: %v", e.Op, e.Key, e.Err)
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }
