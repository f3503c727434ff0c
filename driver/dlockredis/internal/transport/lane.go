package transport

import (
	"context"
	"slices"
	"time"

	"github.com/go-dlock/dlock/driver/driverkit"
)

const (
	// maxBatch bounds how long one call keeps the server from other work.
	maxBatch = 64

	// MaxCalls bounds the connections and goroutines that one lane ties up on a
	// silent server.
	MaxCalls = 8
)

// A Lane is a queue of ops that share calls. Ops in different lanes never wait
// for each other.
type Lane struct{ batcher *driverkit.Batcher[*Op] }

// NewLane returns a lane whose calls are made by run, which gives each op a
// result or forwards it. keepSender is that of [driverkit.BatchConfig].
func NewLane(life context.Context, run func([]*Op), keepSender bool) Lane {
	send := func(ops []*Op) []*Op {
		ops = dropUnwanted(life, ops)
		if len(ops) > 0 {
			run(ops)
		}
		return ops
	}
	return Lane{driverkit.NewBatcher(life, driverkit.BatchConfig[*Op]{
		MaxSize: maxBatch, MaxCalls: MaxCalls, KeepSender: keepSender, Send: send, Report: (*Op).finish,
	})}
}

// Submit queues o and returns at once.
func (l Lane) Submit(o *Op) {
	o.submitted = time.Now()
	l.batcher.Submit(o)
}

// dropUnwanted takes out the ops that were withdrawn, and fails those that have
// waited too long, so that the backlog behind a silent server stays bounded.
func dropUnwanted(life context.Context, ops []*Op) []*Op {
	now, closed := time.Now(), life.Err() != nil
	return slices.DeleteFunc(ops, func(o *Op) bool {
		switch {
		case o.hops == 0 && o.taken.Swap(true): // withdrawn
			return true
		case closed:
			o.Fault = faultClosed
		case now.Sub(o.submitted) >= CallTimeout:
			o.Fault = faultBacklog
		default:
			return false
		}
		o.finish()
		return true
	})
}
