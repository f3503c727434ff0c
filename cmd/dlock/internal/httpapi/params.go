package httpapi

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
)

const (
	defaultPageSize = 100
	maxPageSize     = 1000
)

// Param returns a segment of the path. Gin's own unescaping would turn "+" into a space.
func Param(c *gin.Context, name string) string {
	value, _ := url.PathUnescape(c.Param(name)) // the server has parsed the path
	return value
}

// ReadQuery refuses what Gin would pass over: a parameter that is malformed,
// misspelt or repeated.
func ReadQuery(c *gin.Context, known ...string) (url.Values, error) {
	params, err := url.ParseQuery(c.Request.URL.RawQuery)
	if err != nil {
		return nil, &api.FieldError{Field: "query", Reason: fmt.Sprintf("must be percent-encoded: %.100s", err)}
	}
	for name, values := range params {
		if !slices.Contains(known, name) {
			return nil, &api.FieldError{Field: fmt.Sprintf("%.40q", name), Reason: "is none of " + strings.Join(known, ", ")}
		} else if len(values) > 1 {
			return nil, &api.FieldError{Field: name, Reason: "is given more than once"}
		}
	}
	return params, nil
}

var errBadCursor = &api.FieldError{Field: "after", Reason: "is not a cursor that this list gave"}

// ReadWindow reads the parameters of any list, and allows its filters too.
func ReadWindow(c *gin.Context, filters ...string) (w api.Window, _ error) {
	params, err := ReadQuery(c, append(filters, "after", "limit")...)
	if err != nil {
		return w, err
	}
	after, err := base64.RawURLEncoding.DecodeString(params.Get("after"))
	if err != nil {
		return w, errBadCursor
	}
	w.After = string(after)
	w.Limit, err = ReadLimit(params)
	return w, err
}

// ReadLimit returns the size of the page that params ask for.
func ReadLimit(params url.Values) (int, error) {
	return ReadNumber(params, "limit", defaultPageSize, 1, maxPageSize)
}

// ReadNumber returns a parameter that must be from least to most, or fallback if it is not given.
func ReadNumber(params url.Values, name string, fallback, least, most int) (int, error) {
	if !params.Has(name) {
		return fallback, nil
	}
	n, err := strconv.Atoi(params.Get(name))
	if err != nil || n < least || n > most {
		return 0, &api.FieldError{Field: name, Reason: fmt.Sprintf("must be a whole number from %d to %d", least, most)}
	}
	return n, nil
}

// Paged returns the page of a list in the database that the request asks for.
func Paged[T any](c *gin.Context, list func(context.Context, api.Window) (api.Page[T], error), filters ...string) (page api.Page[T], _ error) {
	w, err := ReadWindow(c, filters...)
	if err != nil {
		return page, err
	} else if !utf8.ValidString(w.After) || strings.Contains(w.After, "\x00") {
		return page, errBadCursor
	}
	page, err = list(c.Request.Context(), w)
	page.Next = base64.RawURLEncoding.EncodeToString([]byte(page.Next))
	return page, err
}
