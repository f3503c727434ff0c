package replaying

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/go-dlock/dlock/middleware/internal/route"
	"github.com/go-dlock/dlock/middleware/problem"
)

// A response is what a Recorder has kept.
type response struct {
	status  int
	header  http.Header
	deleted []string // the names of headers
	body    []byte
}

func parseResponse(stored []byte) (response, error) {
	head, body, _ := bytes.Cut(stored, []byte("\n"))
	code, fields, _ := bytes.Cut(head, []byte(" "))
	status, badStatus := strconv.Atoi(string(code))
	header, badHeader := url.ParseQuery(string(fields))
	if err := errors.Join(badStatus, badHeader); err != nil {
		return response{}, fmt.Errorf("the stored response cannot be read: %w", err)
	}
	deleted := header[""]
	delete(header, "")
	return response{status, http.Header(header), deleted, body}, nil
}

func (r response) coding() string { return strings.ToLower(r.header.Get("Content-Encoding")) }

// decode undoes the compression of later middleware. It reports false if it cannot.
func (r *response) decode() bool {
	var plain io.Reader
	var err error
	switch coding := r.coding(); {
	case coding == "" || coding == "identity" || len(r.body) == 0:
		return true
	case coding == "gzip":
		plain, err = gzip.NewReader(bytes.NewReader(r.body))
	case coding == "deflate":
		plain, err = zlib.NewReader(bytes.NewReader(r.body))
		if err != nil { // some leave out the wrapper that the standard asks for
			plain, err = flate.NewReader(bytes.NewReader(r.body)), nil
		}
	default:
		return false
	}
	var body []byte
	if err == nil {
		body, err = io.ReadAll(plain)
	}
	if err != nil {
		return false
	}
	r.body = body
	r.header.Del("Content-Encoding")
	r.header.Del("Content-Length")
	return true
}

// accepts reports whether r names coding in its Accept-Encoding, with a weight above 0.
func accepts(r *http.Request, coding string) bool {
	for offer := range strings.SplitSeq(strings.ToLower(strings.Join(r.Header.Values("Accept-Encoding"), ",")), ",") {
		if name, weight, weighted := strings.Cut(offer, ";"); strings.TrimSpace(name) == coding {
			return !weighted || strings.Trim(weight, " \tq=0.") != ""
		}
	}
	return false
}

// replay answers r with a stored response, or returns the problem to answer with.
func replay(w http.ResponseWriter, r *http.Request, stored []byte) *problem.Details {
	kept, err := parseResponse(stored)
	if err != nil {
		return route.Failed(err)
	}
	if !accepts(r, kept.coding()) && !kept.decode() {
		return &problem.Details{
			Type: problem.TypeNotAcceptable, Status: http.StatusNotAcceptable, Title: "The request has run, and its response is compressed",
			Detail: fmt.Sprintf("It was not run again. To get its response, send Accept-Encoding: %s.", kept.coding()),
		}
	}
	maps.Copy(w.Header(), kept.header)
	for _, name := range kept.deleted {
		delete(w.Header(), name)
	}
	w.Header().Set("Idempotent-Replayed", "true")
	w.WriteHeader(kept.status)
	_, _ = w.Write(kept.body) // it fails only if the caller has gone
	return nil
}
