package webapi

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/middleware/problem"
)

const (
	typeBadField = "urn:dlock:problem:bad-field"
	typeNotHeld  = "urn:dlock:problem:not-held"
)

// The types of problems that both make.
const (
	TypeOutage       = "urn:dlock:problem:outage"
	TypeUnauthorized = "urn:dlock:problem:unauthorized"
	TypeForbidden    = "urn:dlock:problem:forbidden"
	TypeCrossSite    = "urn:dlock:problem:cross-site"
)

// The answers to a request that matches no route.
var (
	ErrNoRoute  = plainProblem(http.StatusNotFound)
	ErrNoMethod = plainProblem(http.StatusMethodNotAllowed)
)

// A FieldError says which part of the input is wrong.
type FieldError struct {
	Field  string // as in the JSON, such as "items[0].quantity"
	Reason string // continues a sentence that starts with the field
}

func (e *FieldError) Error() string { return e.Field + " " + e.Reason }

// KeyError reports an invalid key as the caller's mistake. Otherwise it would be answered with a 500.
func KeyError(err error) error {
	if !errors.Is(err, dlock.ErrInvalid) {
		return err
	}
	return &FieldError{Field: "key", Reason: "is not one that a lock can have: " + Cause(err, dlock.ErrInvalid)}
}

// Cause returns the text of a [*dlock.Error] of the given kind, after the part that names the kind.
func Cause(err, kind error) string {
	return strings.TrimPrefix(errors.Unwrap(err).Error(), kind.Error()+": ")
}

// NewProblem returns an error that is answered as it is. kind is its URN.
func NewProblem(status int, kind, title, detail string) *problem.Details {
	return &problem.Details{Status: status, Type: kind, Title: title, Detail: detail}
}

func plainProblem(status int) *problem.Details {
	return NewProblem(status, "about:blank", http.StatusText(status), "")
}

// ProblemFor returns the answer to a request that failed with err.
func ProblemFor(err error) *problem.Details {
	var chosen *problem.Details
	switch {
	case errors.As(err, &chosen):
		return chosen
	case errors.As(err, new(*FieldError)):
		return NewProblem(http.StatusUnprocessableEntity, typeBadField, "A field is invalid", err.Error())
	case errors.Is(err, dlock.ErrNotHeld):
		return NewProblem(http.StatusConflict, typeNotHeld, "The claim does not hold the lock", "Nothing was revoked. Inspect the lock again.")
	case errors.As(err, new(*dlock.Error)):
		return problem.ForLock(err)
	}
	return plainProblem(http.StatusInternalServerError)
}

// Unlogged keeps err out of the log, for a fault so frequent that it would fill it.
func Unlogged(err error) error { return unlogged{err} }

type unlogged struct{ error }

func (u unlogged) Unwrap() error { return u.error }

// IsOurFault reports whether the log should get err, whose answer has the given status.
func IsOurFault(err error, status int) bool {
	return status >= http.StatusInternalServerError && !errors.Is(err, context.Canceled) && !errors.As(err, new(unlogged))
}
