package transport

import (
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/go-dlock/dlock/driver/dlockredis/internal/protocol"
	"github.com/go-dlock/dlock/driver/driverkit"
)

// An Op is a request on its way to a server, and then its result.
type Op struct {
	protocol.Request
	Logger *slog.Logger // takes warnings about the server; nil for an operator's request
	Done   func(*Op)    // called once, unless the op is withdrawn; must not block

	// The result.
	Sent    time.Time // just before the call
	Resent  bool      // an earlier call failed, and may have run it or may yet
	Profile *Profile  // by which it was called
	Reply   protocol.Reply
	Fault   *Fault // nil if there is a reply

	submitted time.Time
	taken     atomic.Bool // by a call, or by Withdraw

	// On a Cluster, a lane may forward the op rather than finish it.
	next   *Server
	hops   int
	asking bool // it follows an ASK
}

// Withdraw implements [driverkit.Withdrawer].
func (o *Op) Withdraw() bool { return o.taken.CompareAndSwap(false, true) }

// Taken reports whether the op has left its lane.
func (o *Op) Taken() bool { return o.taken.Load() }

// Fate returns what became of an op that has a Fault, counting its earlier calls.
func (o *Op) Fate() driverkit.Fate {
	if o.Resent {
		return driverkit.MayYetRun
	}
	return o.Fault.Fate
}

// Forward has the op submitted to another server when its present call ends.
// With asking, ASKING goes before it.
func (o *Op) Forward(to *Server, asking bool) { o.next, o.asking = to, asking }

// Hops returns how often the op has been forwarded.
func (o *Op) Hops() int { return o.hops }

// mayBeMisplaced reports whether the reply would be wrong if it came from another
// server than the lock's. One that found its claim there cannot be.
func (o *Op) mayBeMisplaced() bool {
	return o.Fault == nil && o.Reply.Outcome != protocol.Done && (o.Reply.Outcome != protocol.Granted || !o.Verb.KeepsHold())
}

// doubt replaces the op's result, which may be another server's, by failure.
func (o *Op) doubt(failure *Fault) {
	fault := *failure
	fault.Fate = driverkit.MayHaveRun
	if o.Fault != nil {
		fault.Fate = o.Fault.Fate
	}
	o.Reply, o.Fault = protocol.Reply{}, &fault
}

func (o *Op) finish() {
	next := o.next
	if next == nil {
		o.Done(o)
		return
	}
	o.next = nil
	o.hops++
	next.Submit(o)
}

// decode stores the script's answer to this op.
func (o *Op) decode(from *Server, value any) {
	if reply, ok := protocol.ParseReply(value); ok {
		o.Reply = reply
	} else if message, isError := value.(string); isError {
		o.Fault = from.replyFault(message)
	} else {
		o.Fault = NewFault(fmt.Errorf("unexpected reply %v", value), driverkit.MayHaveRun, false)
	}
}
