package dlockmem

import (
	"context"
	"fmt"
	"sync"

	"github.com/go-dlock/dlock/driver"
)

var errOutage = fmt.Errorf("%w: a test has staged an outage", driver.ErrUnavailable)

// StartOutage makes the store stop answering until end is called, for tests.
//
// TryLock fails with dlock.ErrUnavailable, and Lock waits. No lease is renewed,
// so an outage that lasts for a lease's TTL loses it.
func (b *Backend) StartOutage() (end func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.outages == 0 {
		b.restored = make(chan struct{})
	}
	b.outages++
	return sync.OnceFunc(func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.outages--
		if b.outages == 0 {
			close(b.restored)
		}
	})
}

// Lose makes the store forget who holds key, as an eviction would, for tests. It
// reports whether anybody did. The next waiter is granted the key, and a moment
// later the holders' leases and work contexts end with dlock.ErrLost.
func (b *Backend) Lose(key string) bool {
	var holders []*claim
	b.mu.Lock()
	if l := b.locks[key]; l != nil {
		for e := l.holders.Front(); e != nil; e = e.Next() {
			holders = append(holders, e.Value.(*claim))
		}
	}
	for _, c := range holders {
		c.remove()
	}
	b.mu.Unlock()
	for _, c := range holders {
		c.recheck()
	}
	return len(holders) > 0
}

// outage returns errOutage during one.
func (b *Backend) outage() error { return b.awaitService(context.Background(), false) }

// awaitService returns errOutage unless the store answers now or, with wait, before ctx ends.
func (b *Backend) awaitService(ctx context.Context, wait bool) error {
	b.mu.Lock()
	down, restored := b.outages > 0, b.restored
	b.mu.Unlock()
	switch {
	case !down:
		return nil
	case !wait:
		return errOutage
	}
	select {
	case <-restored:
		return nil
	case <-ctx.Done():
		return errOutage
	}
}
