package httpapi

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/guard/sqlfence"
	"github.com/go-dlock/dlock/middleware/problem"
)

// The service's own problem types, beside those of the middleware.
const (
	typeBadBody    = "urn:dlock:problem:bad-body"
	typeBadField   = "urn:dlock:problem:bad-field"
	typeNotFound   = "urn:dlock:problem:not-found"
	typeWrongState = "urn:dlock:problem:wrong-state"
	typeNotHeld    = "urn:dlock:problem:not-held"
	typeOutage     = "urn:dlock:problem:outage"
)

// The answers to a request that matches no route.
var (
	ErrNoRoute  = plainProblem(http.StatusNotFound)
	ErrNoMethod = plainProblem(http.StatusMethodNotAllowed)
)

// NewProblem returns an error that [Fail] answers as it is. kind is its URN.
func NewProblem(status int, kind, title, detail string) *problem.Details {
	return &problem.Details{Status: status, Type: kind, Title: title, Detail: detail}
}

func plainProblem(status int) *problem.Details {
	return NewProblem(status, "about:blank", http.StatusText(status), "")
}

// RetryAfter has p tell the client when to try again.
func RetryAfter(d time.Duration, p *problem.Details) *problem.Details {
	p.RetryAfter = d
	return p
}

// Unlogged keeps err out of the log, for a fault so frequent that it would fill it.
func Unlogged(err error) error { return unlogged{err} }

type unlogged struct{ error }

func (u unlogged) Unwrap() error { return u.error }

// Fail answers with the problem for err. If the fault is ours, the log gets err itself.
func Fail(c *gin.Context, err error) {
	p := ProblemFor(err)
	if p.Status >= http.StatusInternalServerError && !errors.Is(err, context.Canceled) && !errors.As(err, new(unlogged)) {
		_ = c.Error(err)
	}
	c.Abort()
	p.Write(c.Writer)
}

// ProblemFor returns the answer to a request that failed with err.
func ProblemFor(err error) *problem.Details {
	var chosen *problem.Details
	switch {
	case errors.As(err, &chosen):
		return chosen
	case errors.As(err, new(*api.FieldError)):
		return NewProblem(http.StatusUnprocessableEntity, typeBadField, "A field is invalid", err.Error())
	case errors.As(err, new(*api.NotFoundError)):
		return NewProblem(http.StatusNotFound, typeNotFound, "The record does not exist", err.Error())
	case errors.As(err, new(*api.StateError)):
		return NewProblem(http.StatusConflict, typeWrongState, "The record does not allow that now", err.Error())
	case errors.Is(err, api.ErrKeyReused):
		return NewProblem(http.StatusUnprocessableEntity, problem.TypeKeyReused, "The Idempotency-Key was used for another request", "Nothing was done. Use a new key for each new request.")
	case errors.Is(err, dlock.ErrNotHeld):
		return NewProblem(http.StatusConflict, typeNotHeld, "The claim does not hold the lock", "Nothing was revoked. Inspect the lock again.")
	case errors.Is(err, sqlfence.ErrDomain):
		return NewProblem(http.StatusInternalServerError, problem.TypeMisconfigured, "The server is set up wrongly", err.Error()) // the error names the remedy, and holds no secret
	case errors.As(err, new(*dlock.Error)) && !errors.Is(err, api.ErrUnconfirmed):
		return problem.ForLock(err)
	case errors.Is(err, api.ErrUnavailable), errors.Is(err, api.ErrUnconfirmed), errors.Is(err, context.Canceled):
		return RetryAfter(time.Second, NewProblem(http.StatusServiceUnavailable, typeOutage, "The database or a store is unavailable",
			"A change may have been made all the same. Try again, and for an order or an adjustment, with the same Idempotency-Key."))
	}
	return plainProblem(http.StatusInternalServerError)
}
