package locking

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"

	"github.com/go-dlock/dlock/middleware/problem"
)

// readKey calls keyOf, and then puts back whatever that read of r's body.
func readKey(r *http.Request, limit int64, keyOf func() (string, error)) (string, error) {
	if r.Body == nil || r.Body == http.NoBody {
		return keyOf()
	}
	body := r.Body
	var consumed bytes.Buffer
	r.Body = io.NopCloser(io.TeeReader(io.LimitReader(body, min(limit, math.MaxInt64-1)+1), &consumed))
	key, err := keyOf()

	r.Body = body
	if consumed.Len() > 0 {
		r.Body = rewound{io.MultiReader(&consumed, body), body}
	}
	if int64(consumed.Len()) > limit { // even without an error: the key may rest on half a body
		return "", &http.MaxBytesError{Limit: limit}
	}
	return key, err
}

type rewound struct {
	io.Reader
	io.Closer
}

func keyProblem(err error) *problem.Details {
	if chosen, ok := errors.AsType[*problem.Details](err); ok {
		if http.StatusText(chosen.Status) == "" {
			return Misconfigured(fmt.Errorf("the key function's problem has the status %d", chosen.Status))
		}
		return chosen
	}
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return &problem.Details{
			Type: problem.TypeBodyTooLarge, Status: http.StatusRequestEntityTooLarge, Title: "The request body is too large",
			Detail: fmt.Sprintf("The limit is %d bytes.", tooLarge.Limit), Err: err,
		}
	}
	return &problem.Details{
		Type: problem.TypeBadKey, Status: http.StatusBadRequest, Title: "The request does not say what to lock",
		Detail: err.Error(), Err: err,
	}
}
