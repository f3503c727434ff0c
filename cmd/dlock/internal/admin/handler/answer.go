package handler

import (
	"net/http"

	"github.com/gin-gonic/gin"
)

// answer turns a function that returns its result into a handler, so that no
// handler can go on after an error or forget to answer.
func answer[T any](status int, handle func(*gin.Context) (T, error)) gin.HandlerFunc {
	return func(c *gin.Context) {
		if result, err := handle(c); err != nil {
			fail(c, err)
		} else {
			c.JSON(status, result)
		}
	}
}

func ok[T any](handle func(*gin.Context) (T, error)) gin.HandlerFunc {
	return answer(http.StatusOK, handle)
}

func noContent(handle func(*gin.Context) error) gin.HandlerFunc {
	return func(c *gin.Context) {
		if err := handle(c); err != nil {
			fail(c, err)
		} else {
			c.Status(http.StatusNoContent)
		}
	}
}
