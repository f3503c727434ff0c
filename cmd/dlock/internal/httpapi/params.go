package httpapi

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/internal/webapi"
)

// Param returns a segment of the path. Gin's own unescaping would turn "+" into a space.
func Param(c *gin.Context, name string) string {
	value, _ := url.PathUnescape(c.Param(name)) // the server has parsed the path
	return value
}

var errBadCursor = webapi.BadField("after", "is not a cursor that this list gave")

// ReadWindow reads the parameters of any list, and allows its filters too.
func ReadWindow(c *gin.Context, filters ...string) (w api.Window, _ error) {
	params, err := webapi.ReadQuery(c.Request, append(filters, "after", "limit")...)
	if err != nil {
		return w, err
	}
	after, err := base64.RawURLEncoding.DecodeString(params.Get("after"))
	if err != nil {
		return w, errBadCursor
	}
	w.After = string(after)
	w.Limit, err = webapi.ReadLimit(params)
	return w, err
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

// ReadExpected reads the parameters if_FIELD, which make a change depend on what its caller saw.
func ReadExpected(c *gin.Context, fields ...string) (api.Expected, error) {
	expected := make(api.Expected)
	for name, values := range c.Request.URL.Query() {
		field, isCondition := strings.CutPrefix(name, "if_")
		if !isCondition {
			continue
		} else if !slices.Contains(fields, field) || len(values) > 1 {
			return nil, webapi.BadField(fmt.Sprintf("%.40q", name), "must be given once, and be one of if_"+strings.Join(fields, ", if_"))
		}
		expected[field] = values[0]
	}
	return expected, nil
}
