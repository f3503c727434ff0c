package dlockhttp_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver/dlockmem"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/middleware/dlockhttp"
)

// What both adapters do alike is tested in middleware/internal/locking. A real
// server's writer has more ways to start a response than a recorder has.
func TestLossClosesEveryWayToAnswer(t *testing.T) {
	client := locktest.NewClient(t, dlockmem.New(), dlock.Config{})
	brief := dlockhttp.Lock(client, dlockhttp.Key("k"),
		dlockhttp.WithLockOptions(dlock.WithMaxHold(time.Millisecond)), dlockhttp.WithLogger(new(testenv.Transcript).Logger()))
	server := httptest.NewServer(brief(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusEarlyHints)
		<-r.Context().Done()
		_, _ = w.(io.ReaderFrom).ReadFrom(strings.NewReader("sold"))
		_, _ = io.WriteString(w, "sold")
		if _, canFail := w.(interface{ FlushError() error }); canFail != (http.NewResponseController(w).Flush() != nil) {
			t.Error("a flush after the loss seemed to succeed")
		}
		w.(http.Flusher).Flush()
		if conn, _, err := w.(http.Hijacker).Hijack(); err == nil {
			_ = conn.Close()
		}
	})))
	defer server.Close()

	response, err := server.Client().Get(server.URL)
	testenv.OK(t, err)
	testenv.OK(t, response.Body.Close())
	testenv.Equal(t, "status", response.StatusCode, http.StatusServiceUnavailable)
}
