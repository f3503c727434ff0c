package shop

import (
	"context"
	"sync"
)

// A Cache keeps text by name, fenced by the tokens of a lock.
type Cache interface {
	// Get returns the value of an entry, or "".
	Get(ctx context.Context, name string) (string, error)

	// Put stores a value, unless the entry has seen a higher token. "" drops it in any case.
	Put(ctx context.Context, name, value string, token int64) error
}

// A MemoryCache suits an instance that has its database to itself. The zero value is empty.
type MemoryCache struct {
	mu      sync.Mutex
	entries map[string]cacheEntry
}

type cacheEntry struct {
	value string
	token int64
}

// Get implements [Cache].
func (c *MemoryCache) Get(_ context.Context, name string) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.entries[name].value, nil
}

// Put implements [Cache].
func (c *MemoryCache) Put(_ context.Context, name, value string, token int64) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil {
		c.entries = make(map[string]cacheEntry)
	}
	if seen := c.entries[name].token; token >= seen || value == "" {
		c.entries[name] = cacheEntry{value, max(token, seen)}
	}
	return nil
}
