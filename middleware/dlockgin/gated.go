package dlockgin

import (
	"bufio"
	"net"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock/middleware/internal/locking"
)

// A gatedWriter asks its gate before each call that would start the response.
// Gin's WriteHeader is not among them: it only notes the status.
type gatedWriter struct {
	gin.ResponseWriter
	gate *locking.Gate
}

func (w *gatedWriter) Write(data []byte) (int, error) {
	if err := w.gate.Pass(); err != nil {
		return 0, err
	}
	return w.ResponseWriter.Write(data)
}

func (w *gatedWriter) WriteString(text string) (int, error) {
	if err := w.gate.Pass(); err != nil {
		return 0, err
	}
	return w.ResponseWriter.WriteString(text)
}

func (w *gatedWriter) WriteHeaderNow() {
	if w.gate.Pass() == nil {
		w.ResponseWriter.WriteHeaderNow()
	}
}

func (w *gatedWriter) Flush() {
	if w.gate.Pass() == nil {
		w.ResponseWriter.Flush()
	}
}

func (w *gatedWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	if err := w.gate.Pass(); err != nil {
		return nil, nil, err
	}
	return w.ResponseWriter.Hijack()
}

// Unwrap lets [http.ResponseController] set deadlines.
func (w *gatedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
