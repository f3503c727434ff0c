// Package memtest has a memory backend for tests to disturb.
package memtest

import (
	"context"
	"sync"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/dlockmem"
)

// A Store is a memory backend whose calls a test can count and disturb.
type Store struct {
	Memory *dlockmem.Backend // the same locks, undisturbed

	mu      sync.Mutex
	calls   map[Op]int
	detours map[Op]Detour
}

// An Op is a method of a backend or a claim.
type Op string

// The ops of a Store.
const (
	Acquire Op = "acquire"
	Renew   Op = "renew"
	Reserve Op = "reserve"
	Release Op = "release"
	Inspect Op = "inspect"
	Revoke  Op = "revoke"
	Close   Op = "close"
)

// A Detour takes the place of a call about key. It may make the call, block, or fail.
type Detour func(key string, call func() error) error

// Fail returns the detour that fails with err and makes no call.
func Fail(err error) Detour { return func(string, func() error) error { return err } }

// NewStore returns an empty store.
func NewStore() *Store {
	return &Store{Memory: dlockmem.New(), calls: make(map[Op]int), detours: make(map[Op]Detour)}
}

// Divert sends later calls of op through detour, or with nil, straight to memory.
func (s *Store) Divert(op Op, detour Detour) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.detours[op] = detour
}

// Calls returns how often op has been called.
func (s *Store) Calls(op Op) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.calls[op]
}

func (s *Store) route(op Op, key string, call func() error) error {
	s.mu.Lock()
	s.calls[op]++
	detour := s.detours[op]
	s.mu.Unlock()
	if detour == nil {
		return call()
	}
	return detour(key, call)
}

// Claim implements [driver.Backend].
func (s *Store) Claim(req driver.Request) (driver.Claim, error) {
	claim, err := s.Memory.Claim(req)
	return &routedClaim{s, req.Key, claim}, err
}

// Diagnose implements [driver.Diagnoser].
func (s *Store) Diagnose(ctx context.Context) []driver.Finding { return s.Memory.Diagnose(ctx) }

// Keys implements [driver.Inspector].
func (s *Store) Keys(ctx context.Context, prefix string) ([]string, error) {
	return s.Memory.Keys(ctx, prefix)
}

// Inspect implements [driver.Inspector]. It reads one key at a time, as a real store may.
func (s *Store) Inspect(ctx context.Context, keys []string) (locks []driver.LockInfo, err error) {
	for i := 0; i < len(keys) && err == nil; i++ {
		err = s.route(Inspect, keys[i], func() error {
			found, err := s.Memory.Inspect(ctx, keys[i:i+1])
			locks = append(locks, found...)
			return err
		})
	}
	return locks, err
}

// ListsWaiters implements [driver.Inspector].
func (*Store) ListsWaiters() bool { return true }

// Revoke implements [driver.Revoker].
func (s *Store) Revoke(ctx context.Context, key, id string) error {
	return s.route(Revoke, key, func() error { return s.Memory.Revoke(ctx, key, id) })
}

// ExtendTicket implements [driver.Ticketer], as a Renew.
func (s *Store) ExtendTicket(ctx context.Context, t driver.Ticket) (grant driver.Grant, err error) {
	err = s.route(Renew, t.Key, func() (err error) {
		grant, err = s.Memory.ExtendTicket(ctx, t)
		return err
	})
	return grant, err
}

// ReleaseTicket implements [driver.Ticketer], as a Release.
func (s *Store) ReleaseTicket(ctx context.Context, t driver.Ticket) error {
	return s.route(Release, t.Key, func() error { return s.Memory.ReleaseTicket(ctx, t) })
}

// Close implements [driver.Backend].
func (s *Store) Close() error { return s.route(Close, "", s.Memory.Close) }

// A routedClaim relies on a memory claim reporting before it returns.
type routedClaim struct {
	store *Store
	key   string
	claim driver.Claim
}

func (c *routedClaim) Acquire(ctx context.Context) (grant driver.Grant, err error) {
	err = c.store.route(Acquire, c.key, func() (err error) {
		grant, err = c.claim.Acquire(ctx)
		return err
	})
	return grant, err
}

func (c *routedClaim) Renew(report func(driver.Term, error)) {
	go func() {
		var term driver.Term
		err := c.store.route(Renew, c.key, func() (err error) {
			c.claim.Renew(func(t driver.Term, e error) { term, err = t, e })
			return err
		})
		report(term, err)
	}()
}

func (c *routedClaim) Reserve(report func(int64, error)) {
	go func() {
		var token int64
		err := c.store.route(Reserve, c.key, func() (err error) {
			c.claim.(driver.Reserver).Reserve(func(t int64, e error) { token, err = t, e })
			return err
		})
		report(token, err)
	}()
}

func (c *routedClaim) Release(report func(error)) {
	go func() {
		report(c.store.route(Release, c.key, func() (err error) {
			c.claim.Release(func(e error) { err = e })
			return err
		}))
	}()
}
