package transport

import (
	"errors"
	"fmt"
	"time"

	"github.com/go-dlock/dlock/driver/dlockredis/internal/protocol"
	"github.com/go-dlock/dlock/driver/driverkit"
)

// ErrJustStarted is the cause of the outage during a restart grace.
var ErrJustStarted = errors.New("Redis has just started") //nolint:staticcheck // it is a name

// hints returns what a call tells the script. Our clock is put forward to where the latest
// token was, so that tokens rise through a loss of data even if it is the one that is slow.
func (s *Server) hints() protocol.Hints {
	hints := protocol.Hints{Now: time.Now().UnixMicro() + s.backend.tokenLead.Load()}
	if known := s.run.Load(); known != nil && time.Since(known.upSince) >= s.backend.RestartGrace {
		hints.PastGrace = known.id
	}
	return hints
}

// noteToken takes in the result of an op, which may be a fresh grant.
func (b *Backend) noteToken(o *Op, now time.Time) {
	if o.Reply.Outcome == protocol.Granted && (o.Verb == protocol.Acquire || o.Verb == protocol.Try) {
		b.tokenLead.Store(max(0, o.Reply.Token-now.UnixMicro()))
	}
}

// A run is one life of a server's process, timed by our monotonic clock.
type run struct {
	id      string
	upSince time.Time // or earlier
}

// noteRun takes in what INFO has just said. Uptime is in whole seconds, and may be up to one too high.
func (s *Server) noteRun(id string, uptime int64) *run {
	seen := &run{id, time.Now().Add(-time.Duration(max(uptime-1, 0)) * time.Second)}
	if known := s.run.Load(); known != nil && known.id == id && known.upSince.Before(seen.upSince) {
		return known
	}
	if id != "" {
		s.run.Store(seen)
	}
	return seen
}

// graceFault reads the rest of the reply of lua/grace.lua.
func (s *Server) graceFault(reply string) *Fault {
	var id string
	var uptime int64
	_, _ = fmt.Sscan(reply, &uptime, &id) // the id may be missing
	left := max(0, s.backend.RestartGrace-time.Since(s.noteRun(id, uptime).upSince))
	cause := fmt.Errorf("%w, and grants no lock for up to %d ms more", ErrJustStarted, (left + time.Second).Milliseconds())
	if uptime < 0 {
		cause = fmt.Errorf("%w, or may have: its clock has gone back to before its start, so a new client must wait out the restart grace; "+
			"restart Redis once its clock is right", ErrJustStarted)
	}
	return NewFault(cause, driverkit.NeverRan, true)
}
