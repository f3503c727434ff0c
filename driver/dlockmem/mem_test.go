package dlockmem

import (
	"testing"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/drivertest"
)

func TestConformance(t *testing.T) {
	drivertest.Run(t, drivertest.Config{Synctest: true, NewStore: newStore})
}

func newStore(*testing.T) drivertest.Store {
	b := New()
	return drivertest.Store{
		Open: func() driver.Backend { return b },
		Waiters: func(key string) int {
			b.mu.Lock()
			defer b.mu.Unlock()
			if l := b.locks[key]; l != nil {
				return l.queue.Len()
			}
			return 0
		},
		Locks: func() int {
			b.mu.Lock()
			defer b.mu.Unlock()
			return len(b.locks)
		},
	}
}
