package dlockredis

import (
	"sync"
	"time"
)

// leastPatience is what a Redlock's server always gets to answer.
const leastPatience = 100 * time.Millisecond

// A pulse tells a server that is silent from one that is only far away.
type pulse struct {
	mu        sync.Mutex
	askedAt   time.Time     // of the first call since the latest answer
	roundTrip time.Duration // of that answer
}

// measure times the call that performs ops.
func (p *pulse) measure(ops []*op) (finished func()) {
	began := time.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.askedAt.IsZero() {
		p.askedAt = began
	}
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if ops[0].fault == nil {
			p.askedAt, p.roundTrip = time.Time{}, time.Since(began)
		}
	}
}

// patience returns how much longer to wait for an op that was submitted then.
// It is not positive if the server has already been silent for too long.
func (p *pulse) patience(submitted time.Time) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.askedAt.IsZero() && p.askedAt.Before(submitted) {
		submitted = p.askedAt
	}
	return max(leastPatience, 3*p.roundTrip) - time.Since(submitted)
}
