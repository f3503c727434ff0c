package replaying

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
)

// A Recorder keeps a copy of a response as it is written, in the form
// "<status> <headers, encoded as a query>\n<body>", which is a stored format.
// Headers that the handler deleted are listed under the empty name.
// Like a ResponseWriter, it serves one goroutine at a time.
type Recorder struct {
	header   http.Header
	original http.Header // what earlier middleware set, and will set again for a repeat
	limit    int
	letGo    func() // once the response is abandoned

	status                  int // 0 until the response has started
	abandoned, invitesRetry bool
	copied                  []byte
}

func newRecorder(header http.Header, limit int, letGo func()) *Recorder {
	return &Recorder{header: header, original: header.Clone(), limit: limit, letGo: letGo}
}

// neverReplayed are the headers that belong to one session, moment or connection.
var neverReplayed = []string{"Set-Cookie", "Date", "Ratelimit", "Ratelimit-Policy", "Connection", "Transfer-Encoding", "Trailer"}

// Start notes the status and the headers, unless the response has started.
func (r *Recorder) Start(status int) {
	if r.Started() {
		return
	}
	r.status = status
	changed := url.Values{}
	for name, values := range r.header {
		if !slices.Equal(values, r.original[name]) && !slices.Contains(neverReplayed, http.CanonicalHeaderKey(name)) {
			changed[name] = values
		}
	}
	for name := range r.original {
		if len(r.header[name]) == 0 {
			changed.Add("", name)
		}
	}
	r.invitesRetry = status == http.StatusTooManyRequests || (status >= http.StatusBadRequest && changed.Has("Retry-After"))
	r.record(fmt.Appendf(nil, "%d %s\n", status, changed.Encode()))
}

// Started reports whether the response has started.
func (r *Recorder) Started() bool { return r.status != 0 }

// Tee writes data to w, and adds it to a response that has started.
func (r *Recorder) Tee(w io.Writer, data []byte) (int, error) {
	r.record(data)
	if n, err := w.Write(data); err != nil && !r.HidesFailures() {
		return n, err
	}
	return len(data), nil
}

func (r *Recorder) record(data []byte) {
	if len(r.copied)+len(data) > r.limit {
		r.Abandon()
	} else if !r.abandoned {
		r.copied = append(r.copied, data...)
	}
}

// Abandon says that the response cannot be replayed.
func (r *Recorder) Abandon() {
	if !r.abandoned {
		r.abandoned, r.copied = true, nil
		r.letGo()
	}
}

// HidesFailures reports whether a write must seem to succeed. While the response
// is being kept, the handler of a caller who has gone would otherwise stop, and
// leave half of it for the repeat.
func (r *Recorder) HidesFailures() bool { return !r.abandoned }
