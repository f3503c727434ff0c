// Package dlockgin guards Gin handlers with a lock, a rate limit, or a record
// of the requests that have run.
//
//	router.PUT("/products/:sku", dlockgin.Lock(client, dlockgin.Param("product:", "sku")), update)
//	router.POST("/orders", dlockgin.RateLimit(limiter), dlockgin.Idempotent(store), order)
//
// Package problem lists the answers to requests that are refused.
//
// In a handler, pass on c.Request.Context(), not c: only that carries a lease,
// and a *gin.Context is reused by later requests.
package dlockgin

import (
	"context"
	"errors"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock/middleware/internal/route"
	"github.com/go-dlock/dlock/middleware/problem"
)

var errAborted = errors.New("a function of the request aborted it")

// about binds one of the user's functions, which may be nil, to c.
func about[T any](c *gin.Context, ask func(*gin.Context) (T, error)) func() (T, error) {
	if ask == nil {
		return nil
	}
	return func() (T, error) {
		r := c.Request
		answer, err := ask(c)
		if c.Request != r { // the middleware goes on with r, and has yet to put its body back
			*r, c.Request = *c.Request, r
		}
		if c.IsAborted() {
			err = errAborted
		}
		return answer, err
	}
}

// next runs the rest of the chain with ctx and w.
func next(ctx context.Context, c *gin.Context, w gin.ResponseWriter) {
	writer, outer, inner := c.Writer, c.Request, c.Request.WithContext(ctx)
	defer func() { // for earlier middleware, which runs on after ctx has ended
		route.CopyBack(outer, inner)
		if replaced := c.Request; replaced == inner || replaced == nil {
			c.Request = outer
		} else {
			c.Request = replaced.WithContext(route.WithAddedValues(outer.Context(), ctx, replaced.Context()))
		}
		c.Writer = writer
	}()
	c.Writer, c.Request = w, inner
	c.Next()
}

// answer ends the chain with refusal, if there is one.
func (cfg *config) answer(c *gin.Context, refusal *problem.Details) {
	if refusal != nil && !errors.Is(refusal, errAborted) {
		c.Abort()
		if !c.Writer.Written() {
			cfg.refuse(c, refusal)
		}
	}
}
