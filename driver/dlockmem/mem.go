// Package dlockmem keeps locks in the memory of one process: for unit tests,
// and for a service that runs as a single instance. It orders, expires and
// fences as the other backends do, and works under [testing/synctest]. A test
// can stage faults with [Backend.StartOutage] and [Backend.Lose].
package dlockmem

import (
	"container/list"
	"sync"
	"time"

	"github.com/go-dlock/dlock/driver"
)

// A Backend is a store of locks in memory. Several clients may share one, as
// instances of a service would share a server.
type Backend struct {
	mu        sync.Mutex
	locks     map[string]*lock // only those in use
	lastToken int64
	serial    int64 // of the latest claim; it follows the clock, so that no id recurs after a restart

	outages  int           // that have started and not ended
	restored chan struct{} // closed when the last of them ends
}

// New returns an empty store.
func New() *Backend {
	return &Backend{locks: make(map[string]*lock)}
}

// Claim implements [driver.Backend].
func (b *Backend) Claim(req driver.Request) (driver.Claim, error) {
	return &claim{backend: b, req: req}, nil
}

// Close does nothing, so the store stays usable by its other clients.
func (b *Backend) Close() error { return nil }

// A lock is the state of one key. It always has a holder.
type lock struct {
	limit   int
	mode    driver.Mode // of the holders
	holders list.List   // of *claim
	queue   list.List   // of *claim
}

func (l *lock) admits(mode driver.Mode) bool {
	switch {
	case l.holders.Len() == 0:
		return true
	case mode == driver.Counted:
		return l.holders.Len() < l.limit
	default:
		return mode == driver.Shared && l.mode == driver.Shared
	}
}

// advance grants the key to as many waiters as fit, in order.
func (b *Backend) advance(key string) {
	l := b.locks[key]
	for l.queue.Len() > 0 {
		head := l.queue.Front().Value.(*claim)
		if !l.admits(head.req.Mode) {
			break
		}
		head.leaveQueue(l)
		head.hold(l, time.Now())
		close(head.turn)
	}
	if l.holders.Len() == 0 {
		delete(b.locks, key)
	}
}

// nextToken follows the clock, as Redis's tokens do, so that tokens keep rising
// through a restart and through a move from one store to the other.
func (b *Backend) nextToken(now time.Time) int64 {
	b.lastToken = max(b.lastToken+1, now.UnixMicro())
	return b.lastToken
}
