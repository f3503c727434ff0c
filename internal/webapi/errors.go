package webapi

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/internal/message"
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
	Field  string          // as in the JSON, such as "items[0].quantity"
	Reason message.Message // continues a sentence that starts with the field
}

func (e *FieldError) Error() string { return e.Field + " " + e.Reason.Text }

// Unwrap returns the reason.
func (e *FieldError) Unwrap() error { return e.Reason.At(e.Field) }

// BadField returns a [*FieldError] that has no code, for what only a program would send.
func BadField(field, reason string) error { return &FieldError{field, message.Plain(reason)} }

// CheckRange returns a [*FieldError] unless n is from least to most.
func CheckRange(field string, n, least, most int64) error {
	if n < least || n > most {
		return &FieldError{field, message.New("range", "must be from {least} to {most}", least, most)}
	}
	return nil
}

// KeyError reports an invalid key as the caller's mistake. Otherwise it would be answered with a 500.
func KeyError(err error) error {
	if !errors.Is(err, dlock.ErrInvalid) {
		return err
	}
	return &FieldError{"key", message.New("bad-key", "is not one that a lock can have: {cause}", Cause(err, dlock.ErrInvalid))}
}

// Cause returns the text of a [*dlock.Error] of the given kind, after the part that names the kind.
func Cause(err, kind error) string {
	return strings.TrimPrefix(errors.Unwrap(err).Error(), kind.Error()+": ")
}

// NewProblem returns an error that is answered as it is. kind is its URN.
func NewProblem(status int, kind, title, detail string) *problem.Details {
	return &problem.Details{Status: status, Type: kind, Title: title, Detail: detail}
}

// Because returns a problem whose detail is cause, with the code of any message in that.
func Because(cause error, status int, kind, title string) *problem.Details {
	return &problem.Details{Status: status, Type: kind, Title: title, Detail: cause.Error(), Err: cause}
}

// WriteProblem is like p.Write, and adds the code, the values and the field of p's cause.
func WriteProblem(w http.ResponseWriter, p *problem.Details) {
	body := struct {
		*problem.Details
		message.Message
	}{Details: p}
	errors.As(p.Err, &body.Message)
	p.Write(withoutBody{w})
	_ = json.NewEncoder(w).Encode(body) // it fails only if the caller has gone
}

type withoutBody struct{ http.ResponseWriter }

func (withoutBody) Write(body []byte) (int, error) { return len(body), nil }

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
		return Because(err, http.StatusUnprocessableEntity, typeBadField, "A field is invalid")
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
