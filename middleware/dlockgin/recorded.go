package dlockgin

import (
	"bufio"
	"context"
	"net"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock/middleware/internal/replaying"
)

// A recordedWriter tells its recorder of the response.
type recordedWriter struct {
	gin.ResponseWriter
	recorder *replaying.Recorder
	ctx      context.Context
}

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
