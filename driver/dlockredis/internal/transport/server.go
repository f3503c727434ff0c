// Package transport carries the operations of package protocol to one Redis
// server, and that server's messages back. It batches them, bounds their time,
// and says what became of those that failed.
package transport

import (
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock/driver/dlockredis/internal/protocol"
	"github.com/go-dlock/dlock/internal/rediscall"
)

// CallTimeout bounds each step of a call: the wait in a lane, getting a
// connection, writing, and reading.
const CallTimeout = 2 * time.Second

// Hooks tie a server to the Cluster or the Redlock that it is part of. Any may be nil.
type Hooks struct {
	// Redirect handles the failure of a call, by forwarding each op or giving it
	// a fault. Setting it makes the server a Cluster's.
	Redirect func(from *Server, ops []*Op, failure *Fault)

	// Identify is given the server's run_id before its first op, and may refuse it.
	Identify func(runID string) error

	// Calling is told when a call for claims begins, and Answered if it succeeds.
	Calling, Answered func(began time.Time)
}

// A Server performs ops on one Redis server.
type Server struct {
	Client   *redis.Client // with our timeouts, and no retries
	Deadline SharedDeadline

	given   *redis.Client // that Client was made from
	backend *Backend
	hooks   Hooks

	profile    atomic.Pointer[Profile] // nil until a check has passed
	rechecking atomic.Pointer[recheck]
	run        atomic.Pointer[run]

	// No kind of op waits for another: not a hand-over for a burst of renewals, nor
	// a renewal for a crowd of waiters, nor either for a long listing.
	acquisitions, renewals, polls, operators Lane
}

// NewServer returns a server on rdb's connections. It leaves rdb's options alone.
func NewServer(backend *Backend, rdb *redis.Client, hooks Hooks) *Server {
	s := &Server{Client: rdb.WithTimeout(CallTimeout), given: rdb, backend: backend, hooks: hooks}
	// After a lost reply go-redis would send the command again, and hide from us
	// that the first copy may have run, or may yet. WithTimeout has copied the options.
	s.Client.Options().MaxRetries = 0

	keepSender := !s.inCluster() // a Cluster's servers come and go
	s.acquisitions = NewLane(backend.Life, s.callForClaims, keepSender)
	s.renewals = NewLane(backend.Life, s.callForClaims, keepSender)
	s.polls = NewLane(backend.Life, s.callForClaims, false)
	s.operators = NewLane(backend.Life, s.call, false)
	return s
}

func (s *Server) inCluster() bool { return s.hooks.Redirect != nil }

// Addr returns the server's address, and whether it is a real one.
func (s *Server) Addr() (addr string, fixed bool) {
	return s.Client.Options().Addr, rediscall.HasAddress(s.Client)
}

// Submit queues o and returns at once.
func (s *Server) Submit(o *Op) {
	switch {
	case o.Verb.KeepsHold():
		s.renewals.Submit(o)
	case o.Verb == protocol.Poll:
		s.polls.Submit(o)
	case o.Verb == protocol.Inspect, o.Verb == protocol.Revoke:
		s.operators.Submit(o)
	default:
		s.acquisitions.Submit(o)
	}
}

func (s *Server) callForClaims(ops []*Op) {
	if s.hooks.Calling != nil {
		began := time.Now()
		s.hooks.Calling(began)
		defer func() {
			if ops[0].Fault == nil {
				s.hooks.Answered(began)
			}
		}()
	}
	s.call(ops)
}
