package dlockhttp

import (
	"bufio"
	"io"
	"net"
	"net/http"

	"github.com/felixge/httpsnoop"

	"github.com/go-dlock/dlock/middleware/internal/locking"
)

// gated returns w, with all its optional interfaces, but asking gate before
// each call that would start the response. httpsnoop sends WriteString through Write.
func gated(w http.ResponseWriter, gate *locking.Gate) http.ResponseWriter {
	return wrap(w, httpsnoop.Hooks{
		WriteHeader: func(next httpsnoop.WriteHeaderFunc) httpsnoop.WriteHeaderFunc {
			return func(status int) {
				if isInterim(status) || gate.Pass() == nil {
					next(status)
				}
			}
		},
		Write: func(next httpsnoop.WriteFunc) httpsnoop.WriteFunc {
			return gatedWrite[[]byte, int](gate, next)
		},
		ReadFrom: func(next httpsnoop.ReadFromFunc) httpsnoop.ReadFromFunc {
			return gatedWrite[io.Reader, int64](gate, next)
		},
		Flush: func(next httpsnoop.FlushFunc) httpsnoop.FlushFunc {
			return func() {
				if gate.Pass() == nil {
					next()
				}
			}
		},
		Hijack: func(next httpsnoop.HijackFunc) httpsnoop.HijackFunc {
			return func() (net.Conn, *bufio.ReadWriter, error) {
				if err := gate.Pass(); err != nil {
					return nil, nil, err
				}
				return next()
			}
		},
	}, func(flush func() error) error {
		if err := gate.Pass(); err != nil {
			return err
		}
		return flush()
	})
}

func gatedWrite[Source any, Count int | int64](gate *locking.Gate, write func(Source) (Count, error)) func(Source) (Count, error) {
	return func(source Source) (Count, error) {
		if err := gate.Pass(); err != nil {
			return 0, err
		}
		return write(source)
	}
}
