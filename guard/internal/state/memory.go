package state

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/go-dlock/dlock"
)

// An Expiring is a map whose entries go when their time is up. It has no
// goroutine, and so needs no closing. Hold its mutex to call its methods.
type Expiring[V any] struct {
	sync.Mutex
	entries sync.Map // of *entry[V]; unlike a map, it shrinks
	size    int
}

type entry[V any] struct {
	value   V
	size    int
	expires time.Time
	timer   *time.Timer
}

// entryOverhead is about what an entry costs beside its key and value.
const entryOverhead = 300

func (m *Expiring[V]) load(key string) *entry[V] {
	loaded, _ := m.entries.Load(key)
	e, _ := loaded.(*entry[V])
	return e
}

// Get returns the value under key, if it has not expired.
func (m *Expiring[V]) Get(key string) (value V, found bool) {
	if e := m.load(key); e != nil && time.Now().Before(e.expires) {
		return e.value, true
	}
	return value, false
}

// Set keeps value, which takes size bytes, for ttl.
func (m *Expiring[V]) Set(key string, value V, size int, ttl time.Duration) {
	e := m.load(key)
	if e == nil {
		e = &entry[V]{timer: time.AfterFunc(ttl, func() { m.expire(key) })}
		m.entries.Store(key, e)
	}
	size += len(key) + entryOverhead
	m.size += size - e.size
	e.value, e.size, e.expires = value, size, time.Now().Add(ttl)
	e.timer.Reset(ttl)
}

// Size returns about how many bytes the entries take.
func (m *Expiring[V]) Size() int { return m.size }

func (m *Expiring[V]) expire(key string) {
	m.Lock()
	defer m.Unlock()
	if e := m.load(key); e != nil && !time.Now().Before(e.expires) {
		m.entries.Delete(key)
		m.size -= e.size
	}
}

// memoryLimit is where a table in memory stops taking new records. To drop old
// ones instead would let their work run twice.
const memoryLimit = 256 << 20

type memory struct{ records Expiring[string] }

// NewMemory returns a table for this process alone.
func NewMemory() Table { return new(memory) }

func (m *memory) Apply(_ context.Context, c Change) (applied bool, found string, err error) {
	m.records.Lock()
	defer m.records.Unlock()
	found, present := m.records.Get(c.Key)
	switch {
	case !c.Always && found != c.Ours && (present || !c.OrAbsent):
		return false, found, nil
	case !present && m.records.Size() >= memoryLimit:
		return false, "", fmt.Errorf("%w: its records fill %d MiB of memory; keep them in Redis, or for less long", dlock.ErrUnavailable, memoryLimit>>20)
	case c.Value == "":
		c.TTL = 0
	}
	m.records.Set(c.Key, c.Value, len(c.Value), c.TTL)
	return true, "", nil
}
