package api

import "errors"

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
type StateError struct{ Reason string }

func (e *StateError) Error() string { return e.Reason }
