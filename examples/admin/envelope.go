package main

import (
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock/middleware/dlockgin"
	"github.com/go-dlock/dlock/middleware/problem"
)

// An envelope is every response. Its status is always 200, and its code 0 for success.
type envelope struct {
	Code int    `json:"code"`
	Msg  string `json:"msg"`
}

// A refusal is an error that means that nothing was done. Its text is for the user.
type refusal string

func (r refusal) Error() string { return string(r) }

const codeRefused = 7

// inEnvelopes has dlock's middleware answer as the handlers do.
var inEnvelopes = dlockgin.WithErrorHandler(func(c *gin.Context, p *problem.Details) {
	c.JSON(http.StatusOK, envelope{p.Status, p.Title})
})

// keepUnlessRefused lets a request that did nothing run again. Any other failure may have done something.
var keepUnlessRefused = dlockgin.WithKeepIf(func(_ int, _ http.Header, body []byte) bool {
	var sent envelope
	return json.Unmarshal(body, &sent) != nil || sent.Code != codeRefused
})

// answer sends msg, or else err.
func answer(c *gin.Context, msg string, err error) {
	var refused refusal
	switch p := problem.ForLock(err); {
	case err == nil:
		c.JSON(http.StatusOK, envelope{0, msg})
	case errors.As(err, &refused):
		c.JSON(http.StatusOK, envelope{codeRefused, refused.Error()})
	case p != nil && p.Status != http.StatusInternalServerError:
		c.JSON(http.StatusOK, envelope{p.Status, p.Title})
	default:
		slog.Error("a request failed", "path", c.FullPath(), "cause", err)
		c.JSON(http.StatusOK, envelope{http.StatusInternalServerError, "Something went wrong"})
	}
}
