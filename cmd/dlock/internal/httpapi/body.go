package httpapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strings"
	"unicode/utf8"

	"github.com/gin-gonic/gin"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/go-dlock/dlock/internal/webapi"
	"github.com/go-dlock/dlock/middleware/problem"
)

// ReadJSON decodes the request's body. Gin's binding would pass over a misspelt
// field, and over whatever follows the first value.
func ReadJSON[T any](c *gin.Context, limit int64) (body T, err error) {
	text, err := io.ReadAll(http.MaxBytesReader(c.Writer, c.Request.Body, limit))
	if err == nil {
		text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text) // files saved on Windows start with a byte order mark
	}
	if err == nil && !utf8.Valid(text) {
		err = encoding.ErrInvalidUTF8
	}
	if err != nil {
		return body, bodyError(err)
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&body); err != nil {
		return body, bodyError(err)
	}
	switch _, err := decoder.Token(); {
	case err == nil:
		return body, bodyError(errors.New("more follows the first value"))
	case !errors.Is(err, io.EOF):
		return body, bodyError(err)
	}
	return body, nil
}

var jsonKinds = map[reflect.Kind]string{
	reflect.Int64: "a whole number", reflect.String: "a string", reflect.Slice: "an array", reflect.Struct: "an object", reflect.Map: "an object",
}

func bodyError(err error) error {
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return &problem.Details{
			Type: problem.TypeBodyTooLarge, Status: http.StatusRequestEntityTooLarge, Title: "The request body is too large",
			Detail: fmt.Sprintf("The limit is %d bytes.", tooLarge.Limit),
		}
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
		return webapi.BadField(mismatch.Field, fmt.Sprintf("must be %s, not %.40s", jsonKinds[mismatch.Type.Kind()], mismatch.Value))
	} else if ok {
		err = fmt.Errorf("it is a JSON %.40s", mismatch.Value)
	}
	if errors.Is(err, io.EOF) {
		err = errors.New("it is empty")
	}
	return &problem.Details{
		Type: typeBadBody, Status: http.StatusBadRequest, Title: "The body is not the JSON object that this route takes",
		Detail: fmt.Sprintf("%.200s", strings.TrimPrefix(err.Error(), "json: ")),
	}
}
