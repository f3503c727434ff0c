package handler

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/cmd/dlock/internal/admin/model"
	"github.com/go-dlock/dlock/guard/idempotency"
	"github.com/go-dlock/dlock/guard/sqlfence"
	"github.com/go-dlock/dlock/middleware/problem"
)

// The service's own problem types, beside those of the middleware.
const (
	typeBadBody      = "urn:dlock:problem:bad-body"
	typeBadField     = "urn:dlock:problem:bad-field"
	typeUnauthorized = "urn:dlock:problem:unauthorized"
	typeForbidden    = "urn:dlock:problem:forbidden"
	typeCrossSite    = "urn:dlock:problem:cross-site"
	typeSpentLink    = "urn:dlock:problem:spent-link"
	typeNotFound     = "urn:dlock:problem:not-found"
	typeWrongState   = "urn:dlock:problem:wrong-state"
	typeOutOfStock   = "urn:dlock:problem:out-of-stock"
	typeContended    = "urn:dlock:problem:contended"
	typeQueueFull    = "urn:dlock:problem:queue-full"
	typeNotHeld      = "urn:dlock:problem:not-held"
	typeNotReady     = "urn:dlock:problem:not-ready"
	typeOutage       = "urn:dlock:problem:outage"
)

var (
	errNoRoute      = plainProblem(http.StatusNotFound)
	errNoMethod     = plainProblem(http.StatusMethodNotAllowed)
	errUnauthorized = newProblem(http.StatusUnauthorized, typeUnauthorized, "The token is missing or wrong", "Send the header Authorization: Bearer TOKEN.")
	errForbidden    = newProblem(http.StatusForbidden, typeForbidden, "A viewer may only read", "Use an operator's token.")
	errWrongToken   = newProblem(http.StatusUnauthorized, typeUnauthorized, "The token is wrong", "It may have been reset or removed.")
	errSpentLink    = newProblem(http.StatusUnauthorized, typeSpentLink, "The link has been used, or has expired", "Sign in with a token, or restart the service for a new link.")
	errCrossSite    = newProblem(http.StatusForbidden, typeCrossSite, "The request came from another site", "Nothing was done. A proxy must pass on the Host header.")
)

func newProblem(status int, kind, title, detail string) *problem.Details {
	return &problem.Details{Status: status, Type: kind, Title: title, Detail: detail}
}

func plainProblem(status int) *problem.Details {
	return newProblem(status, "about:blank", http.StatusText(status), "")
}

func retryAfter(d time.Duration, p *problem.Details) *problem.Details {
	p.RetryAfter = d
	return p
}

// An unlogged problem is one that would only repeat what the log has, or swamp it.
type unlogged struct{ error }

func (u unlogged) Unwrap() error { return u.error }

// fail answers with the problem for err. If the fault is ours, the log gets err itself.
func fail(c *gin.Context, err error) {
	p := problemFor(err)
	if p.Status >= http.StatusInternalServerError && p.Type != typeQueueFull && !errors.Is(err, context.Canceled) && !errors.As(err, new(unlogged)) {
		_ = c.Error(err)
	}
	if p.Status >= http.StatusInternalServerError || p.Type == problem.TypeKeyReused {
		// The database knows whether the key has an order, so a repeat can ask it again.
		idempotency.Forget(c.Request.Context())
	}
	c.Abort()
	p.Write(c.Writer)
}

func problemFor(err error) *problem.Details {
	var (
		chosen  *problem.Details
		tooFast *model.TooFastError
	)
	const nothingDone = "Nothing was done. Try again."
	switch {
	case errors.As(err, &chosen):
		return chosen
	case errors.As(err, new(*model.FieldError)):
		return newProblem(http.StatusUnprocessableEntity, typeBadField, "A field is invalid", err.Error())
	case errors.As(err, new(*model.NotFoundError)):
		return newProblem(http.StatusNotFound, typeNotFound, "The record does not exist", err.Error())
	case errors.As(err, new(*model.StateError)):
		return newProblem(http.StatusConflict, typeWrongState, "The record does not allow that now", err.Error())
	case errors.As(err, new(*model.OutOfStockError)):
		return newProblem(http.StatusConflict, typeOutOfStock, "There is not enough stock", err.Error())
	case errors.Is(err, model.ErrKeyReused):
		return newProblem(http.StatusUnprocessableEntity, problem.TypeKeyReused, "The Idempotency-Key was used for another request", "Nothing was done. Use a new key for each new request.")
	case errors.Is(err, dlock.ErrNotHeld):
		return newProblem(http.StatusConflict, typeNotHeld, "The claim does not hold the lock", "Nothing was revoked. Inspect the lock again.")
	case errors.Is(err, model.ErrContended):
		return retryAfter(time.Second, newProblem(http.StatusConflict, typeContended, "Other orders kept getting there first", nothingDone))
	case errors.Is(err, model.ErrQueueFull):
		return retryAfter(time.Second, newProblem(http.StatusServiceUnavailable, typeQueueFull, "The queue is full", nothingDone))
	case errors.As(err, &tooFast):
		return retryAfter(tooFast.RetryAfter, newProblem(http.StatusTooManyRequests, problem.TypeRateLimited, "The queue admits orders no faster", nothingDone))
	case errors.Is(err, sqlfence.ErrDomain):
		return newProblem(http.StatusInternalServerError, problem.TypeMisconfigured, "The server is set up wrongly", err.Error()) // which names the remedy, and no secret
	case errors.As(err, new(*dlock.Error)) && !errors.Is(err, model.ErrUnconfirmed):
		return problem.ForLock(err)
	case errors.Is(err, model.ErrUnavailable), errors.Is(err, model.ErrUnconfirmed), errors.Is(err, context.Canceled):
		return retryAfter(time.Second, newProblem(http.StatusServiceUnavailable, typeOutage, "The database or a store is unavailable",
			"A change may have been made all the same. Try again, and for an order or an adjustment, with the same Idempotency-Key."))
	}
	return plainProblem(http.StatusInternalServerError)
}
