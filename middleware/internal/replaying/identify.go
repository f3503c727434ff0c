package replaying

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/go-dlock/dlock/guard/idempotency"
	"github.com/go-dlock/dlock/middleware/internal/route"
	"github.com/go-dlock/dlock/middleware/problem"
)

const (
	keyHeader    = "Idempotency-Key"
	maxKeyLength = 255
)

// identify says what makes a repeat of r. Stored records are found by it, so it
// is part of their format.
func (rt *Route) identify(r *http.Request, callerOf func() (string, error)) (request idempotency.Request, refusal *problem.Details) {
	var key string
	if rt.window == 0 {
		var err error
		key, err = parseKey(r.Header[keyHeader])
		if err != nil {
			return request, route.Unanswered(err, problem.TypeBadIdempotencyKey, "The Idempotency-Key header is missing or malformed")
		}
	}
	caller, refusal := rt.settings.Caller(r, callerOf)
	if refusal != nil {
		return request, refusal
	}
	payload, err := rt.payload(r)
	if errors.Is(err, errBodyGone) {
		return request, route.Failed(err)
	} else if err != nil {
		return request, route.Unanswered(err, problem.TypeBodyUnreadable, "The request body could not be read")
	}

	scope := fmt.Sprintf("%x %s %x", caller, r.Method, sentPath(r))
	if rt.window > 0 {
		content := fmt.Sprintf("content %s %x", scope, sha256.Sum256(payload))
		return idempotency.Request{Key: content, Retention: rt.window, Series: "caller " + caller}, nil
	}
	return idempotency.Request{Key: "key " + scope + " " + key, Payload: payload}, nil
}

// sentPath returns r's path as it was before any [http.StripPrefix].
func sentPath(r *http.Request) string {
	if sent, err := url.ParseRequestURI(r.RequestURI); err == nil {
		return sent.Path
	}
	return r.URL.Path // of a request that no server has received
}

var (
	quotedKey = regexp.MustCompile(`^"((?:[ !#-\[\]-~]|\\["\\])*)"$`) // a string of RFC 9651
	bareKey   = regexp.MustCompile(`^(?:[!#-~][ -~]*)?$`)
	unescape  = strings.NewReplacer(`\"`, `"`, `\\`, `\`)
)

func parseKey(values []string) (string, error) {
	if len(values) != 1 {
		return "", fmt.Errorf("send the header %s once, with a new value, such as a UUID, for each new request", keyHeader)
	}
	key := strings.Trim(values[0], " \t")
	if match := quotedKey.FindStringSubmatch(key); match != nil {
		key = unescape.Replace(match[1])
	} else if !bareKey.MatchString(key) {
		return "", errors.New("the key must be printable ASCII, either bare or in double quotes")
	}
	if key == "" || len(key) > maxKeyLength {
		return "", fmt.Errorf("the key has %d characters, and must have from 1 to %d", len(key), maxKeyLength)
	}
	return key, nil
}

var errBodyGone = errors.New("earlier middleware has read the request's body, so repeats cannot be told from new requests; put this one before it")

// payload returns r's query and body, and leaves the body for the handler.
func (rt *Route) payload(r *http.Request) ([]byte, error) {
	payload := bytes.NewBufferString(r.URL.RawQuery + "\n")
	var read int64
	var err error
	if r.ContentLength > rt.settings.BodyLimit {
		err = &http.MaxBytesError{Limit: rt.settings.BodyLimit}
	} else if r.Body != nil {
		read, err = route.Ask(r, rt.settings.BodyLimit, func() (int64, error) { return io.Copy(payload, r.Body) })
	}
	switch {
	case err != nil:
		return nil, err
	case read > 0:
	case len(r.PostForm) > 0 && r.MultipartForm == nil: // as a check for forged requests leaves it
		payload.WriteString(r.PostForm.Encode())
	case r.ContentLength > 0 || r.MultipartForm != nil:
		return nil, errBodyGone
	}
	// A browser picks a new boundary each time that it sends the same form.
	if kind, params, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); strings.HasPrefix(kind, "multipart/") {
		return bytes.ReplaceAll(payload.Bytes(), []byte("--"+params["boundary"]), []byte("--\x00")), nil
	}
	return payload.Bytes(), nil
}
