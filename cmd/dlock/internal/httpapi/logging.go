package httpapi

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"regexp"
	"runtime/debug"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/internal/display"
	"github.com/go-dlock/dlock/internal/webapi"
)

const requestIDHeader = "X-Request-Id"

type requestIDKey struct{}

var isRequestID = regexp.MustCompile(`^[\w.-]{1,64}$`).MatchString

// AssignRequestID gives a request an id. It keeps one that a proxy has given, so that their logs agree.
func AssignRequestID(c *gin.Context) {
	id := c.GetHeader(requestIDHeader)
	if !isRequestID(id) {
		id = api.NewID()
	}
	c.Header(requestIDHeader, id)
	c.Request = c.Request.WithContext(context.WithValue(c.Request.Context(), requestIDKey{}, id))
}

// RequestID returns the id of the request that ctx belongs to, or "".
func RequestID(ctx context.Context) string {
	id, _ := ctx.Value(requestIDKey{}).(string)
	return id
}

// WithRequestIDs returns a handler that adds its request's id to each line, even
// to those of the middleware.
func WithRequestIDs(h slog.Handler) slog.Handler { return requestLog{h} }

type requestLog struct{ slog.Handler }

func (l requestLog) Handle(ctx context.Context, r slog.Record) error {
	if id := RequestID(ctx); id != "" {
		r.AddAttrs(slog.String("request_id", id))
	}
	return l.Handler.Handle(ctx, r)
}

func (l requestLog) WithAttrs(attrs []slog.Attr) slog.Handler {
	return requestLog{l.Handler.WithAttrs(attrs)}
}

func (l requestLog) WithGroup(name string) slog.Handler { return requestLog{l.Handler.WithGroup(name)} }

// LogAtDebug has a request logged at the debug level unless it fails. It is for those that are polled.
func LogAtDebug(c *gin.Context) { c.Set(debugKey, true) }

const debugKey = "log at debug"

// LogRequests logs each request once it is answered, with the name of its caller.
func LogRequests(log *slog.Logger, caller func(*gin.Context) api.Actor) gin.HandlerFunc {
	return func(c *gin.Context) {
		ctx, start := c.Request.Context(), time.Now()
		c.Next()
		level, attrs := slog.LevelInfo, []slog.Attr{
			slog.String("method", display.Short(c.Request.Method)), slog.String("path", display.Short(c.Request.URL.Path)),
			slog.Int("status", c.Writer.Status()), slog.Float64("took_ms", webapi.Milliseconds(time.Since(start))),
		}
		if name := caller(c).Name; name != "" {
			attrs = append(attrs, slog.String("actor", name))
		}
		if failure := c.Errors.Last(); failure != nil {
			level, attrs = slog.LevelError, append(attrs, slog.String("cause", failure.Error()))
		} else if c.GetBool(debugKey) && c.Writer.Status() != http.StatusUnauthorized {
			level = slog.LevelDebug
		}
		log.LogAttrs(ctx, level, "request", attrs...)
	}
}

// RecoverPanic answers a panic with a 500, and has its stack logged.
func RecoverPanic(c *gin.Context) {
	defer func() {
		if cause := recover(); cause != nil {
			Fail(c, fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
		}
	}()
	c.Next()
}
