package handler

import (
	"errors"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock/internal/admin/model"
	"github.com/go-dlock/dlock/middleware/problem"
)

// The service's own problem types, beside those about locks.
const (
	typeBadBody      = "urn:dlock:problem:bad-body"
	typeBadField     = "urn:dlock:problem:bad-field"
	typeUnauthorized = "urn:dlock:problem:unauthorized"
	typeNoProduct    = "urn:dlock:problem:no-product"
	typeOutOfStock   = "urn:dlock:problem:out-of-stock"
)

var (
	errNoRoute      = plainProblem(http.StatusNotFound)
	errNoMethod     = plainProblem(http.StatusMethodNotAllowed)
	errUnauthorized = &problem.Details{
		Type: typeUnauthorized, Status: http.StatusUnauthorized, Title: "The token is missing or wrong",
		Detail: "Send the header Authorization: Bearer TOKEN.",
	}
)

func plainProblem(status int) *problem.Details {
	return &problem.Details{Type: "about:blank", Status: status, Title: http.StatusText(status)}
}

// fail answers with the problem for err. If the fault is ours, the log gets err itself.
func fail(c *gin.Context, err error) {
	p := problemFor(err)
	if p.Status >= http.StatusInternalServerError {
		_ = c.Error(err)
	}
	c.Abort()
	p.Write(c.Writer)
}

func problemFor(err error) *problem.Details {
	if p, ok := errors.AsType[*problem.Details](err); ok {
		return p
	}
	if p := problem.ForLock(err); p != nil {
		return p
	}
	if bad, ok := errors.AsType[*model.FieldError](err); ok {
		return &problem.Details{Type: typeBadField, Status: http.StatusUnprocessableEntity, Title: "A field is invalid", Detail: bad.Error()}
	}
	if short, ok := errors.AsType[*model.OutOfStockError](err); ok {
		return &problem.Details{Type: typeOutOfStock, Status: http.StatusConflict, Title: "There is not enough stock", Detail: short.Error()}
	}
	if errors.Is(err, model.ErrNoProduct) {
		return &problem.Details{Type: typeNoProduct, Status: http.StatusNotFound, Title: "No product has this SKU"}
	}
	return plainProblem(http.StatusInternalServerError)
}
