package monitor

import (
	"context"
	"sync"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/internal/parallel"
)

const (
	// idleTimeout is how long a poller goes on after it was last asked.
	idleTimeout = 15 * time.Second

	// restFactor times the length of a slow reading is the pause after it, so that reading takes at most a fifth of the time.
	restFactor = 4
)

// A poller keeps a reading fresh for as long as anybody asks for it. It reads at
// its own pace, so the load on the store does not grow with the number of callers.
type poller[T any] struct {
	ctx     context.Context
	running *parallel.Group
	every   time.Duration
	read    func(context.Context) (T, error)

	mu      sync.Mutex
	askedAt time.Time
	current *reading[T] // nil while it is not polling
}

// A reading is the latest result since polling last started.
type reading[T any] struct {
	taken chan struct{} // closed once there is a result
	value T
	err   error
}

// latest returns the current reading. If the poller was idle, it starts it and waits for the first.
func (p *poller[T]) latest(ctx context.Context) (none T, _ error) {
	p.mu.Lock()
	if p.ctx.Err() != nil {
		p.mu.Unlock()
		return none, &dlock.Error{Op: "list", Err: dlock.ErrClosed}
	}
	p.askedAt = time.Now()
	r := p.current
	if r == nil {
		r = &reading[T]{taken: make(chan struct{})}
		p.current = r
		p.running.Go(func() { p.poll(r) })
	}
	p.mu.Unlock()

	select {
	case <-r.taken:
	case <-ctx.Done():
		return none, ctx.Err()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return r.value, r.err
}

func (p *poller[T]) poll(r *reading[T]) {
	markTaken := sync.OnceFunc(func() { close(r.taken) })
	var tookBefore time.Duration
	for polling := true; polling; polling = !p.stopIfIdle() {
		began := time.Now()
		value, err := p.read(p.ctx)
		took := time.Since(began)
		rest := max(p.every, restFactor*min(took, tookBefore)) // so that one stall does not slow the polling
		tookBefore = took
		if err != nil { // the time went on waiting, not on load, and the end of an outage should show soon
			rest, tookBefore = max(p.every, took), 0
		}
		p.mu.Lock()
		r.value, r.err = value, err
		p.mu.Unlock()
		markTaken()

		select {
		case <-time.After(rest):
		case <-p.ctx.Done():
			return
		}
	}
}

// stopIfIdle drops the reading if nobody has asked for idleTimeout, and reports whether it did.
func (p *poller[T]) stopIfIdle() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.askedAt) >= idleTimeout {
		p.current = nil
	}
	return p.current == nil
}
