package handler

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"regexp"
	"runtime/debug"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock/cmd/dlock/internal/admin/model"
)

const requestIDHeader = "X-Request-Id"

type requestIDKey struct{}

var isRequestID = regexp.MustCompile(`^[\w.-]{1,64}$`).MatchString

// identifyRequest keeps the id that a proxy has given, so that their logs agree.
func identifyRequest(c *gin.Context) {
	id := c.GetHeader(requestIDHeader)
	if !isRequestID(id) {
		id = model.NewID()
	}
	c.Header(requestIDHeader, id)
	c.Request = c.Request.WithContext(context.WithValue(c.Request.Context(), requestIDKey{}, id))
}

func requestID(ctx context.Context) string {
	id, _ := ctx.Value(requestIDKey{}).(string)
	return id
}

// WithRequestIDs returns a handler that adds its request's id to each line, even
// to those of the middleware.
func WithRequestIDs(h slog.Handler) slog.Handler { return requestLog{h} }

type requestLog struct{ slog.Handler }

func (l requestLog) Handle(ctx context.Context, r slog.Record) error {
	if id := requestID(ctx); id != "" {
		r.AddAttrs(slog.String("request_id", id))
	}
	return l.Handler.Handle(ctx, r)
}

func (l requestLog) WithAttrs(attrs []slog.Attr) slog.Handler {
	return requestLog{l.Handler.WithAttrs(attrs)}
}

func (l requestLog) WithGroup(name string) slog.Handler { return requestLog{l.Handler.WithGroup(name)} }

// routine marks a request that is logged only at the level of debugging, unless it fails.
func routine(c *gin.Context) { c.Set(routineKey, true) }

const routineKey = "routine"

func (a *API) logRequest(c *gin.Context) {
	ctx, start := c.Request.Context(), time.Now()
	c.Next()
	level, attrs := slog.LevelInfo, []slog.Attr{
		slog.String("method", c.Request.Method), slog.String("path", c.Request.URL.Path),
		slog.Int("status", c.Writer.Status()), slog.Float64("took_ms", model.Milliseconds(time.Since(start))),
	}
	if name := actor(c).Name; name != "" {
		attrs = append(attrs, slog.String("actor", name))
	}
	if failure := c.Errors.Last(); failure != nil {
		level, attrs = slog.LevelError, append(attrs, slog.String("cause", failure.Error()))
	} else if c.GetBool(routineKey) && c.Writer.Status() != http.StatusUnauthorized {
		level = slog.LevelDebug
	}
	a.Log.LogAttrs(ctx, level, "request", attrs...)
}

func recoverPanic(c *gin.Context) {
	defer func() {
		if cause := recover(); cause != nil {
			fail(c, fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
		}
	}()
	c.Next()
}
