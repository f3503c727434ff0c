package redlock

import (
	"time"

	"github.com/go-dlock/dlock/driver/dlockredis/internal/protocol"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/store"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/transport"
)

// A voteState is where one server stands in a ballot.
//
//	asked        → granted, refused or failed
//	granted      → fenced if its token is high enough, otherwise writingBack
//	writingBack  → fenced or failed
type voteState uint8

const (
	asked       voteState = iota // the claim is on its way
	granted                      // it holds the claim, and the ballot has no token yet
	writingBack                  // the ballot's token is on its way
	fenced                       // it holds the claim, and has seen the ballot's token
	refused                      // another holds the lock there
	failed                       // it gave no usable answer
	voteStates
)

// A vote is one server's part in a ballot.
type vote struct {
	state     voteState
	submitted time.Time        // of the op that is out, if asked or writingBack
	token     int64            // its own, from the moment it granted
	fault     *transport.Fault // if failed
}

var (
	faultExpired = &transport.Fault{Err: store.ErrTooSlow, Temporary: true}
	faultResent  = &transport.Fault{Err: transport.ErrNoAnswer, Temporary: true}
)

func (v *vote) isPending() bool { return v.state == asked || v.state == writingBack }

// record moves a pending vote on by the result of its op.
func (v *vote) record(o *transport.Op) {
	switch outcome := o.Reply.Outcome; {
	case o.Fault != nil:
		v.state, v.fault = failed, o.Fault
	case outcome == protocol.Granted:
		v.state, v.token = granted, o.Reply.Token
	case outcome == protocol.Done:
		v.state = fenced
	case outcome == protocol.Busy || outcome == protocol.Conflict: // with a semaphore of that one server
		v.state = refused
	default: // the claim expired before the write-back, or the server is still dropping a dead crowd
		v.state, v.fault = failed, faultExpired
	}
}
