package transport

import (
	"context"
	"sync/atomic"
	"time"
)

// A SharedDeadline bounds the calls that start within a moment of each other
// with one context. A timer for each would cost a lone caller a fifth of its speed.
type SharedDeadline struct {
	recent atomic.Pointer[timedContext]
}

type timedContext struct {
	context.Context
	cancel context.CancelFunc // left to the timer
	made   time.Time
}

// Context ends in about CallTimeout. It does not derive from the backend's: a
// call that is out runs to its end, so that its fate is known.
func (d *SharedDeadline) Context() context.Context {
	c := d.recent.Load()
	if c == nil || time.Since(c.made) > CallTimeout/20 {
		c = &timedContext{made: time.Now()}
		c.Context, c.cancel = context.WithTimeout(context.Background(), CallTimeout)
		d.recent.Store(c)
	}
	return c.Context
}
