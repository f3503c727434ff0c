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
	"github.com/go-dlock/dlock/internal/fencedtx"
	"github.com/go-dlock/dlock/internal/message"
	"github.com/go-dlock/dlock/internal/webapi"
	"github.com/go-dlock/dlock/middleware/problem"
)

// The service's own problem types, beside those of the middleware.
const (
	typeBadBody    = "urn:dlock:problem:bad-body"
	typeNotFound   = "urn:dlock:problem:not-found"
	typeWrongState = "urn:dlock:problem:wrong-state"
)

// RetryAfter has p tell the client when to try again.
func RetryAfter(d time.Duration, p *problem.Details) *problem.Details {
	p.RetryAfter = d
	return p
}

// Fail answers with the problem for err. If the fault is ours, the log gets err itself.
func Fail(c *gin.Context, err error) {
	p := ProblemFor(err)
	if webapi.IsOurFault(err, p.Status) {
		_ = c.Error(err)
	}
	Refuse(c, p)
}

// Refuse answers with p.
func Refuse(c *gin.Context, p *problem.Details) {
	c.Abort()
	webapi.WriteProblem(c.Writer, p)
}

// FailIf is [Fail], unless err is nil.
func FailIf(c *gin.Context, err error) {
	if err != nil {
		Fail(c, err)
	}
}

// ProblemFor returns the answer to a request that failed with err.
func ProblemFor(err error) *problem.Details {
	switch {
	case errors.As(err, new(*problem.Details)), errors.As(err, new(*webapi.FieldError)):
	case errors.As(err, new(*api.NotFoundError)):
		return webapi.NewProblem(http.StatusNotFound, typeNotFound, "The record does not exist", err.Error())
	case errors.As(err, new(*api.StateError)):
		return webapi.Because(err, http.StatusConflict, typeWrongState, "The record does not allow that now")
	case errors.Is(err, api.ErrKeyReused):
		return webapi.NewProblem(http.StatusUnprocessableEntity, problem.TypeKeyReused, "The Idempotency-Key was used for another request", "Nothing was done. Use a new key for each new request.")
	case errors.Is(err, fencedtx.ErrFallen):
		p := webapi.ProblemFor(err)
		return webapi.Because(message.New("tokens-fallen", "Nothing was done: {cause}.", fencedtx.ErrFallen), p.Status, p.Type, p.Title)
	case errors.Is(err, sqlfence.ErrDomain):
		return webapi.Because(message.Cause(err), http.StatusInternalServerError, problem.TypeMisconfigured, "The server is set up wrongly") // the error names the remedy, and holds no secret
	case errors.As(err, new(*dlock.Error)) && !errors.Is(err, api.ErrUnconfirmed):
	case errors.Is(err, api.ErrUnavailable), errors.Is(err, api.ErrUnconfirmed), errors.Is(err, context.Canceled):
		return RetryAfter(time.Second, webapi.NewProblem(http.StatusServiceUnavailable, webapi.TypeOutage, "The database or a store is unavailable",
			"A change may have been made all the same. Try again, and for an order or an adjustment, with the same Idempotency-Key."))
	}
	return webapi.ProblemFor(err)
}
