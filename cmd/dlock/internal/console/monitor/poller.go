package monitor

import (
	"context"
	"sync"
	"time"

	"github.com/go-dlock/dlock"
)

const (
	// linger is how long a poller goes on after it was last asked.
	linger = 15 * time.Second

	// restFactor keeps slow readings to a fifth of the time.
	restFactor = 4
)

// A poller keeps a reading fresh for as long as anybody asks for it. Its pace is
// its own, so any number of askers cost the store what one does.
type poller[T any] struct {
	life    context.Context
	running *sync.WaitGroup
	every   time.Duration
	read    func(context.Context) (T, error)

	mu      sync.Mutex
	askedAt time.Time
	current *reading[T] // nil while it is not polling
}

// A reading is the latest result of one spell of polling.
type reading[T any] struct {
	taken chan struct{} // closed by the first
	value T
	err   error
}

// latest waits only if nobody has asked lately.
func (p *poller[T]) latest(ctx context.Context) (none T, _ error) {
	p.mu.Lock()
	if p.life.Err() != nil {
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
	announce := sync.OnceFunc(func() { close(r.taken) })
	var tookBefore time.Duration
	for polling := true; polling; polling = !p.retire() {
		began := time.Now()
		value, err := p.read(p.life)
		took := time.Since(began)
		rest := max(p.every, restFactor*min(took, tookBefore)) // one stall is no sign of a large store
		if tookBefore = took; err != nil {                     // its time went on waiting, and the end of an outage should show soon
			rest, tookBefore = max(p.every, took), 0
		}
		p.mu.Lock()
		r.value, r.err = value, err
		p.mu.Unlock()
		announce()

		select {
		case <-time.After(rest):
		case <-p.life.Done():
			return
		}
	}
}

// retire reports whether nobody is asking any more, and then drops the reading.
func (p *poller[T]) retire() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.askedAt) >= linger {
		p.current = nil
	}
	return p.current == nil
}
