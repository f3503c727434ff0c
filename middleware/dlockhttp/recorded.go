package dlockhttp

import (
	"bufio"
	"io"
	"net"
	"net/http"

	"github.com/felixge/httpsnoop"

	"github.com/go-dlock/dlock/middleware/internal/replaying"
)

// recorded returns w, with all its optional interfaces, but telling recorder of the response.
func recorded(w http.ResponseWriter, recorder *replaying.Recorder) http.ResponseWriter {
	body := recordedBody{w, recorder}
	return wrap(w, httpsnoop.Hooks{
		WriteHeader: func(next httpsnoop.WriteHeaderFunc) httpsnoop.WriteHeaderFunc {
			return func(status int) {
				if !isInterim(status) {
					recorder.Start(status)
				}
				next(status)
			}
		},
		Write: func(httpsnoop.WriteFunc) httpsnoop.WriteFunc { return body.Write },
		ReadFrom: func(httpsnoop.ReadFromFunc) httpsnoop.ReadFromFunc {
			return func(source io.Reader) (int64, error) { return io.Copy(body, source) }
		},
		Flush: func(next httpsnoop.FlushFunc) httpsnoop.FlushFunc {
			return func() {
				recorder.Start(http.StatusOK)
				next()
			}
		},
		Hijack: func(next httpsnoop.HijackFunc) httpsnoop.HijackFunc {
			return func() (net.Conn, *bufio.ReadWriter, error) {
				recorder.Abandon()
				return next()
			}
		},
	}, func(flush func() error) error {
		recorder.Start(http.StatusOK)
		if err := flush(); !recorder.HidesFailures() {
			return err
		}
		return nil
	})
}

type recordedBody struct {
	w        io.Writer
	recorder *replaying.Recorder
}

func (b recordedBody) Write(data []byte) (int, error) {
	b.recorder.Start(http.StatusOK)
	return b.recorder.Tee(b.w, data)
}
