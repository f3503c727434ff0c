package dlockgin

import (
	"bufio"
	"context"
	"net"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock/middleware/internal/replaying"
)

// A recordedWriter tells its recorder of the response. It keeps the status
// itself, since the writer below may by now speak for another response, such as
// that of earlier middleware whose time has run out.
type recordedWriter struct {
	gin.ResponseWriter
	recorder *replaying.Recorder
	ctx      context.Context
	status   int
}

func (w *recordedWriter) WriteHeader(status int) {
	if status > 0 && !w.Written() {
		w.status = status
	}
	w.ResponseWriter.WriteHeader(status)
}

func (w *recordedWriter) Status() int { return w.status }

func (w *recordedWriter) Written() bool { return w.recorder.Started() }

func (w *recordedWriter) Write(data []byte) (int, error) {
	w.recorder.Start(w.Status())
	return w.recorder.Tee(w.ResponseWriter, data)
}

func (w *recordedWriter) WriteString(text string) (int, error) { return w.Write([]byte(text)) }

func (w *recordedWriter) WriteHeaderNow() {
	w.recorder.Start(w.Status())
	w.ResponseWriter.WriteHeaderNow()
}

func (w *recordedWriter) Flush() {
	w.recorder.Start(w.Status())
	w.ResponseWriter.Flush()
}

func (w *recordedWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	w.recorder.Start(w.status)
	w.recorder.Abandon()
	return w.ResponseWriter.Hijack()
}

// CloseNotify follows the handler's context and not the connection, or
// [gin.Context.Stream] would leave half a response for the repeat.
func (w *recordedWriter) CloseNotify() <-chan bool {
	closed := make(chan bool, 1)
	context.AfterFunc(w.ctx, func() { closed <- true })
	return closed
}

// Unwrap lets [http.ResponseController] set deadlines.
func (w *recordedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
