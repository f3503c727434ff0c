// Package crowd keeps all but the first of a client's waiters for one key away from a store that they would swamp.
package crowd

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/go-dlock/dlock/driver"
)

// A Limiter lets Size claims on each key go to the store. The others wait, in order, without I/O.
type Limiter struct {
	Size int

	mu   sync.Mutex
	keys map[string]*Queue
}

// A Queue is the claims on one key.
type Queue struct {
	active chan struct{}
	claims int
	why    atomic.Pointer[error]
}

// Enter returns once req may go to the store, and until leave is called. If ctx ends
// first, the error is what those ahead have last noted, or else unknown.
//
// A request is exempt if it may not wait, has a bound of its own, or must be seen to find a deadlock.
func (l *Limiter) Enter(ctx context.Context, req *driver.Request, unknown error) (_ *Queue, leave func(), _ error) {
	if !req.Wait || req.MaxWaiters > 0 || req.Nesting != nil {
		return nil, func() {}, nil
	}
	q := l.count(req.Key, +1)
	select {
	case q.active <- struct{}{}:
		return q, func() {
			<-q.active
			l.count(req.Key, -1)
		}, nil
	case <-ctx.Done():
		l.count(req.Key, -1)
		if why := q.why.Load(); why != nil {
			return nil, nil, *why
		}
		return nil, nil, unknown
	}
}

// Do calls f, once fewer than Size others are running for key.
func (l *Limiter) Do(key string, f func() error) error {
	q := l.count(key, +1)
	defer l.count(key, -1)
	q.active <- struct{}{}
	defer func() { <-q.active }()
	return f()
}

func (l *Limiter) count(key string, change int) *Queue {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.keys == nil {
		l.keys = make(map[string]*Queue)
	}
	q := l.keys[key]
	if q == nil {
		q = &Queue{active: make(chan struct{}, l.Size)}
		l.keys[key] = q
	}
	q.claims += change
	if q.claims == 0 {
		delete(l.keys, key)
	}
	return q
}

// Note records why a claim has not been granted: ErrBusy or ErrUnavailable. q may be nil.
func (q *Queue) Note(why error) {
	if q != nil {
		q.why.Store(&why)
	}
}
