// Package transport carries the operations of package protocol to one Redis
// server, and that server's messages back. It batches them, bounds their time,
// and says what became of those that failed.
package transport

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock/driver/dlockredis/internal/protocol"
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

	backend *Backend
	hooks   Hooks
	checked atomic.Bool // by preflight

	// Renewals and polls come in bursts. A lane of their own keeps them from
	// delaying a hand-over, and a flood of acquisitions from delaying them. Nor
	// may a long listing delay either.
	acquisitions, renewals, operators Lane
}

// NewServer returns a server on rdb's connections. It leaves rdb's options alone.
func NewServer(backend *Backend, rdb *redis.Client, hooks Hooks) *Server {
	s := &Server{Client: rdb.WithTimeout(CallTimeout), backend: backend, hooks: hooks}
	// After a lost reply go-redis would send the command again, and hide from us
	// that the first copy may have run, or may yet. WithTimeout has copied the options.
	s.Client.Options().MaxRetries = 0

	keepSender := !s.inCluster() // a Cluster's servers come and go
	s.acquisitions = NewLane(backend.Life, s.callForClaims, keepSender)
	s.renewals = NewLane(backend.Life, s.callForClaims, keepSender)
	s.operators = NewLane(backend.Life, s.call, false) // no preflight: they have no logger for its warnings
	return s
}

func (s *Server) inCluster() bool { return s.hooks.Redirect != nil }

// Addr returns the server's address. Under Sentinel it has none.
func (s *Server) Addr() (addr string, fixed bool) {
	addr = s.Client.Options().Addr
	return addr, addr != "FailoverClient"
}

// Submit queues o and returns at once.
func (s *Server) Submit(o *Op) {
	switch o.Verb {
	case protocol.Renew, protocol.Poll:
		s.renewals.Submit(o)
	case protocol.Inspect, protocol.Revoke:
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
	if failure := s.preflight(ops[0].Logger); failure != nil {
		s.fail(ops, failure)
		return
	}
	s.call(ops)
}

// Process runs a command other than the script, which must be safe to send twice.
func (s *Server) Process(cmd redis.Cmder) (err error) {
	s.skipDeadConnections(func() error {
		err = s.Client.Process(s.Deadline.Context(), cmd)
		return err
	})
	return err
}

// Scan runs one step of SCAN.
func (s *Server) Scan(cursor uint64, pattern string, count int) (keys []string, next uint64, err error) {
	cmd := redis.NewScanCmd(context.Background(), nil, "scan", cursor, "match", pattern, "count", count)
	err = s.Process(cmd)
	keys, next = cmd.Val()
	return keys, next, err
}

// skipDeadConnections calls send, and reports whether it had to again. Under TLS
// go-redis cannot tell that a pooled connection is dead, and if one is, all may
// be. So this goes through them, and on to a new one.
func (s *Server) skipDeadConnections(send func() error) (resent bool) {
	if !isDropped(send()) {
		return false
	}
	began, idle := time.Now(), TotalPoolStats(s).Idle
	for isDropped(send()) && idle > 0 && time.Since(began) < CallTimeout {
		idle--
	}
	return true
}
