package guardtest

import (
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/middleware/problem"
)

type (
	ginEncoder struct {
		gin.ResponseWriter
		to io.Writer
	}
	httpEncoder struct {
		http.ResponseWriter
		to io.Writer
	}
)

func (e ginEncoder) Write(data []byte) (int, error)  { return e.to.Write(data) }
func (e httpEncoder) Write(data []byte) (int, error) { return e.to.Write(data) }

// compressing compresses every response. Its "br" is not brotli, but is as unreadable.
func compressing(coding string) layer {
	begin := func(w http.ResponseWriter) io.WriteCloser {
		w.Header().Set("Content-Encoding", strings.TrimPrefix(coding, "raw "))
		switch coding {
		case "gzip":
			return gzip.NewWriter(w)
		case "deflate":
			return zlib.NewWriter(w)
		}
		raw, _ := flate.NewWriter(w, flate.BestSpeed)
		return raw
	}
	return layer{func(c *gin.Context) {
		to := begin(c.Writer)
		defer to.Close()
		c.Writer = ginEncoder{c.Writer, to}
		c.Next()
	}, func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			to := begin(w)
			defer to.Close()
			next.ServeHTTP(httpEncoder{w, to}, r)
		})
	}}
}

func TestRepeatGetsABodyThatItCanRead(t *testing.T) {
	for _, coding := range []string{"gzip", "deflate", "raw deflate", "br"} {
		run(t, func(r *rig) {
			name := strings.TrimPrefix(coding, "raw ")
			r.mount(echo, r.idempotent(r.store()), compressing(coding))
			compressed := r.post("plain", key).Body.String()
			for _, accepted := range []string{name, "zstd, " + strings.ToUpper(name) + " ; q=0.5"} {
				r.post("plain", key, "Accept-Encoding: "+accepted).is(http.StatusOK, compressed).has("Content-Encoding", name)
			}
			for _, accepted := range []string{"", "identity", name + ";q=0", name + "; q=0.000", "x" + name} {
				if repeat := r.post("plain", key, "Accept-Encoding: "+accepted); coding == "br" {
					repeat.isProblem(http.StatusNotAcceptable, problem.TypeNotAcceptable)
				} else {
					repeat.is(http.StatusOK, "plain").has("Content-Encoding").has("Content-Length")
				}
			}
			testenv.Equal(r, "runs", r.runs.Load(), 1)
		})
	}
}
