package locking

import (
	"errors"
	"maps"
	"net/http"

	"github.com/go-dlock/dlock"
)

// A Gate keeps a handler from starting its response once its lock is lost.
// Such a handler would report its cancelled context, or a success that the
// lock no longer vouches for. Like a ResponseWriter, it serves one goroutine
// at a time.
type Gate struct {
	lease    *dlock.Lease
	header   http.Header
	original http.Header // before the handler ran
	started  bool
}

func newGate(lease *dlock.Lease, header http.Header) *Gate {
	return &Gate{lease: lease, header: header, original: header.Clone()}
}

// Pass returns nil if the handler may write. A response that has started may
// always go on.
func (g *Gate) Pass() error {
	if !g.started {
		if err := g.lease.Err(); errors.Is(err, dlock.ErrLost) {
			return err
		}
		g.started = true
	}
	return nil
}

// retract undoes the handler's headers, and reports false if it is too late.
func (g *Gate) retract() bool {
	if !g.started {
		clear(g.header)
		maps.Copy(g.header, g.original)
	}
	return !g.started
}
