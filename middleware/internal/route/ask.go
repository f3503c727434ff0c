package route

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"

	"github.com/go-dlock/dlock/middleware/problem"
)

// Ask calls question, and then puts back whatever that read of r's body.
func Ask[T any](r *http.Request, limit int64, question func() (T, error)) (T, error) {
	if r.Body == nil || r.Body == http.NoBody {
		return question()
	}
	body := r.Body
	var consumed bytes.Buffer
	r.Body = io.NopCloser(io.TeeReader(io.LimitReader(body, min(limit, math.MaxInt64-1)+1), &consumed))
	answer, err := question()

	r.Body = body
	if consumed.Len() > 0 {
		r.Body = rewound{io.MultiReader(&consumed, body), body}
	}
	if int64(consumed.Len()) > limit { // even without an error: the answer may rest on half a body
		err = &http.MaxBytesError{Limit: limit}
	}
	return answer, err
}

type rewound struct {
	io.Reader
	io.Closer
}

// Unanswered returns the problem for an error from [Ask]. Unless the error
// chooses another, that is a 400 with the given type and title.
func Unanswered(err error, problemType, title string) *problem.Details {
	var chosen *problem.Details
	if errors.As(err, &chosen) {
		if http.StatusText(chosen.Status) == "" {
			return Failed(fmt.Errorf("a function of the request returned a problem with the status %d", chosen.Status))
		}
		return chosen
	}
	var tooLarge *http.MaxBytesError
	if errors.As(err, &tooLarge) {
		return &problem.Details{
			Type: problem.TypeBodyTooLarge, Status: http.StatusRequestEntityTooLarge, Title: "The request body is too large",
			Detail: fmt.Sprintf("The limit is %d bytes.", tooLarge.Limit), Err: err,
		}
	}
	return &problem.Details{Type: problemType, Status: http.StatusBadRequest, Title: title, Detail: err.Error(), Err: err}
}
