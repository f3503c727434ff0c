package api

import (
	"errors"

	"github.com/go-dlock/dlock/internal/message"
)

var (
	// ErrUnavailable means that the database or Redis did not answer, or cannot
	// serve for now. A change may have been made all the same.
	ErrUnavailable = errors.New("unavailable")

	// ErrUnconfirmed means that a change was sent, and may or may not have been made.
	ErrUnconfirmed = errors.New("it may have taken effect all the same")

	// ErrExists means that a record with the same identity is stored already.
	ErrExists = errors.New("it exists already")

	// ErrKeyReused means that an Idempotency-Key belongs to another request.
	ErrKeyReused = errors.New("the key belongs to another request")
)

// A NotFoundError says that there is no such record.
type NotFoundError struct{ Kind string }

func (e *NotFoundError) Error() string { return "there is no such " + e.Kind }

// A StateError says why a record, as it is now, does not allow a change.
type StateError struct{ Reason message.Message }

func (e *StateError) Error() string { return e.Reason.Text }

// Unwrap returns the reason.
func (e *StateError) Unwrap() error { return e.Reason }

// Expected is what a caller saw of a record, by field, when it decided on a change.
type Expected map[string]string

// Check returns a [*StateError] if the caller saw another value of field than it has now.
func (e Expected) Check(field, now string) error {
	if seen, given := e[field]; given && seen != now {
		return &StateError{message.New("changed", `{name} is now "{now}", and not "{seen}"; nothing was done`, field, now, seen).At(field)}
	}
	return nil
}
