// Package httpapi is what the admin service's routes share: reading requests
// strictly, answering with JSON or a problem, and logging.
package httpapi

import (
	"net/http"

	"github.com/gin-gonic/gin"
)

// JSON turns a function that returns its result into a handler, so that no
// handler can go on after an error or forget to answer.
func JSON[T any](status int, handle func(*gin.Context) (T, error)) gin.HandlerFunc {
	return func(c *gin.Context) {
		if result, err := handle(c); err != nil {
			Fail(c, err)
		} else {
			c.JSON(status, result)
		}
	}
}

// OK is [JSON] with the status 200.
func OK[T any](handle func(*gin.Context) (T, error)) gin.HandlerFunc {
	return JSON(http.StatusOK, handle)
}

// NoContent is like [JSON], for a function with no result.
func NoContent(handle func(*gin.Context) error) gin.HandlerFunc {
	return func(c *gin.Context) {
		if err := handle(c); err != nil {
			Fail(c, err)
		} else {
			c.Status(http.StatusNoContent)
		}
	}
}
