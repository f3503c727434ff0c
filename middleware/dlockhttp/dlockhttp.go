// Package dlockhttp guards net/http handlers with a lock, a rate limit, or a
// record of the requests that have run.
//
//	locked := dlockhttp.Lock(client, dlockhttp.Param("product:", "sku"))
//	mux.Handle("PUT /products/{sku}", locked(update))
//	mux.Handle("POST /orders", dlockhttp.RateLimit(limiter)(dlockhttp.Idempotent(store)(order)))
//
// Package problem lists the answers to requests that are refused.
package dlockhttp

import (
	"context"
	"errors"
	"net/http"
	"reflect"

	"github.com/felixge/httpsnoop"

	"github.com/go-dlock/dlock/middleware/internal/route"
	"github.com/go-dlock/dlock/middleware/problem"
)

// about binds one of the user's functions, which may be nil, to r.
func about[T any](r *http.Request, ask func(*http.Request) (T, error)) func() (T, error) {
	if ask == nil {
		return nil
	}
	return func() (T, error) { return ask(r) }
}

// middleware returns middleware that calls serve, and answers with its refusal.
func (cfg *config) middleware(serve func(http.ResponseWriter, *http.Request, http.Handler) *problem.Details) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if next == nil {
				cfg.refuse(w, r, cfg.Refuse(w.Header(), r, route.Failed(errors.New("the handler is nil"))))
			} else if refusal := serve(w, r, next); refusal != nil {
				cfg.refuse(w, r, refusal)
			}
		})
	}
}

// serveWith has next serve r with ctx.
func serveWith(ctx context.Context, next http.Handler, w http.ResponseWriter, r *http.Request) {
	inner := r.WithContext(ctx)
	defer route.CopyBack(r, inner)
	next.ServeHTTP(w, inner)
}

// wrap is httpsnoop.Wrap with a hook for FlushError too, which that package has from version 1.1 on.
func wrap(w http.ResponseWriter, hooks httpsnoop.Hooks, flushError func(flush func() error) error) http.ResponseWriter {
	if hook := reflect.ValueOf(&hooks).Elem().FieldByName("FlushError"); hook.IsValid() {
		hook.Set(reflect.MakeFunc(hook.Type(), func(args []reflect.Value) []reflect.Value {
			flush := args[0].Convert(reflect.TypeFor[func() error]()).Interface().(func() error)
			return []reflect.Value{reflect.ValueOf(func() error { return flushError(flush) }).Convert(hook.Type().Out(0))}
		}))
	}
	return httpsnoop.Wrap(w, hooks)
}

// isInterim reports whether another status follows this one.
func isInterim(status int) bool {
	return status < http.StatusOK && status != http.StatusSwitchingProtocols
}
