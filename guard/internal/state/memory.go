package state

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/go-dlock/dlock"
)

// memoryLimit is where a table in memory stops taking new records. To drop old
// ones instead would let their work run twice.
const memoryLimit = 256 << 20

// recordOverhead is about what a record costs beside its key and value.
const recordOverhead = 300

// A memory has no goroutine, and so needs no closing.
type memory struct {
	mu      sync.Mutex
	records sync.Map // of *record; unlike a map, it shrinks
	size    int
}

type record struct {
	value   string
	expires time.Time
	timer   *time.Timer
}

// NewMemory returns a table for this process alone.
func NewMemory() Table { return new(memory) }

func (m *memory) load(key string) (_ *record, live bool) {
	loaded, _ := m.records.Load(key)
	r, _ := loaded.(*record)
	return r, r != nil && time.Now().Before(r.expires)
}

func (m *memory) Apply(_ context.Context, c Change) (applied bool, found string, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	r, present := m.load(c.Key)
	if present {
		found = r.value
	}
	switch {
	case !c.Always && found != c.Ours && (present || !c.OrAbsent):
		return false, found, nil
	case !present && m.size >= memoryLimit:
		return false, "", fmt.Errorf("%w: its records fill %d MiB of memory; keep them in Redis, or for less long", dlock.ErrUnavailable, memoryLimit>>20)
	case c.Value == "":
		c.TTL = 0
	}
	if r == nil {
		key := c.Key // or the timer would keep the whole change
		r = &record{timer: time.AfterFunc(c.TTL, func() { m.expire(key) })}
		m.records.Store(key, r)
		m.size += len(key) + recordOverhead
	}
	m.size += len(c.Value) - len(r.value)
	r.value, r.expires = c.Value, time.Now().Add(c.TTL)
	r.timer.Reset(c.TTL)
	return true, "", nil
}

func (m *memory) expire(key string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if r, live := m.load(key); r != nil && !live {
		m.records.Delete(key)
		m.size -= len(key) + recordOverhead + len(r.value)
	}
}
