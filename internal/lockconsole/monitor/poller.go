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

	// A reading is late after minPatience, or lateFactor times as long as the last one took if that is more.
	minPatience = 2 * time.Second
	lateFactor  = 3
)

// A poller keeps a reading fresh for as long as anybody asks for it. It reads at
// its own pace, so the load on the store does not grow with the number of callers.
type poller[T any] struct {
	ctx     context.Context
	running *parallel.Group
	every   func(T) time.Duration
	read    func(context.Context) (T, error)
	late    error // if not nil, it takes the place of a reading whose successor is late

	mu      sync.Mutex
	askedAt time.Time
	current *reading[T] // nil while it is not polling
}

// A reading is the latest result since polling last started.
type reading[T any] struct {
	taken     chan struct{} // closed once there is a result, or it is discarded
	markTaken func()
	value     T
	err       error
	lateAt    time.Time // zero unless the next is being read
}

// latest returns the current reading. If the poller was idle, it starts it and waits for the first.
func (p *poller[T]) latest(ctx context.Context) (none T, _ error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.ctx.Err() == nil {
		p.askedAt = time.Now()
		r := p.start()
		p.mu.Unlock()
		select {
		case <-r.taken:
		case <-ctx.Done():
		}
		p.mu.Lock()
		switch {
		case ctx.Err() != nil:
			return none, ctx.Err()
		case r != p.current:
		case p.late != nil && r.err == nil && !r.lateAt.IsZero() && time.Now().After(r.lateAt):
			return none, p.late
		default:
			return r.value, r.err
		}
	}
	return none, &dlock.Error{Op: "list", Err: dlock.ErrClosed}
}

func (p *poller[T]) start() *reading[T] {
	if p.current == nil {
		r := &reading[T]{taken: make(chan struct{})}
		r.markTaken = sync.OnceFunc(func() { close(r.taken) })
		p.current = r
		p.running.Go(func() { p.poll(r) })
	}
	return p.current
}

// discard has callers wait for a reading that starts later. One that is under way may then overlap it.
func (p *poller[T]) discard() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.current != nil {
		p.current.markTaken()
		p.current = nil
	}
}

func (p *poller[T]) poll(r *reading[T]) {
	var tookBefore time.Duration
	for polling := true; polling; polling = p.goOn(r, max(minPatience, lateFactor*tookBefore)) {
		began := time.Now()
		value, err := p.read(p.ctx)
		took := time.Since(began)
		if err != nil { // the time went on waiting, not on load, and the end of an outage should show soon
			took = 0
		}
		rest := max(p.every(value), restFactor*min(took, tookBefore)) // so that one stall does not slow the polling
		tookBefore = took
		p.mu.Lock()
		r.value, r.err, r.lateAt = value, err, time.Time{}
		p.mu.Unlock()
		r.markTaken()

		select {
		case <-time.After(rest):
		case <-p.ctx.Done():
			return
		}
	}
}

// goOn reports whether r is to be read again. It drops r if nobody has asked for idleTimeout.
func (p *poller[T]) goOn(r *reading[T], patience time.Duration) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.current == r && time.Since(p.askedAt) >= idleTimeout {
		p.current = nil
	}
	r.lateAt = time.Now().Add(patience)
	return p.current == r
}
