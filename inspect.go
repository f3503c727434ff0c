package dlock

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/internal/lockkey"
)

type (
	// A LockInfo has the holders and the waiters of one key, each in order.
	LockInfo = driver.LockInfo

	// A ClaimInfo describes a holder or a waiter.
	ClaimInfo = driver.ClaimInfo

	// A Finding is the result of one of the checks of [Client.Diagnose].
	Finding = driver.Finding
)

// inspectBatch is how many keys a backend is asked about at once.
const inspectBatch = 512

// A Query selects locks for [Client.List].
type Query struct {
	Prefix string // of their keys
	After  string // the previous page's Next
	Limit  int    // the most to return; 0 means all
}

// A Page is part of a listing, in the order of the keys' bytes.
type Page struct {
	Locks []LockInfo
	Next  string // empty on the last page
}

// List returns the locks that are in use, by any client of the store. A lock
// that is held throughout a listing is on exactly one of its pages, unless it
// moves to another server meanwhile. One that cannot be read has an Err.
//
// No index is kept, so that locking pays nothing for this. Each page therefore
// scans the names of all the store's keys: prefer a few large pages.
func (c *Client) List(ctx context.Context, q Query) (Page, error) {
	page, err := c.list(ctx, q)
	return page, operatorError(ctx, "list", "", err)
}

func (c *Client) list(ctx context.Context, q Query) (Page, error) {
	if q.Limit < 0 {
		return Page{}, fmt.Errorf("%w: a limit of %d is negative", ErrInvalid, q.Limit)
	}
	inspector, err := capability[driver.Inspector](ctx, c)
	if err != nil {
		return Page{}, err
	}
	keys, err := inspector.Keys(ctx, q.Prefix)
	if err != nil {
		return Page{}, err
	}
	keys = slices.DeleteFunc(keys, func(key string) bool { return key <= q.After || lockkey.Check(key) != nil })
	slices.Sort(keys)

	size := inspectBatch
	if q.Limit > 0 {
		size = min(max(q.Limit, 16), inspectBatch) + 1 // one more shows whether a page follows
	}
	var page Page
	for batch := range slices.Chunk(slices.Compact(keys), size) {
		locks, err := inspector.Inspect(ctx, batch)
		if err != nil {
			return Page{}, err
		}
		page.Locks = append(page.Locks, slices.DeleteFunc(locks, isIdle)...)
		if q.Limit > 0 && len(page.Locks) > q.Limit {
			return Page{Locks: page.Locks[:q.Limit], Next: page.Locks[q.Limit-1].Key}, nil
		}
	}
	return page, nil
}

func isIdle(lock LockInfo) bool { return len(lock.Holders)+len(lock.Waiters) == 0 && lock.Err == nil }

// ListsWaiters reports whether [Client.List] and [Client.Inspect] show waiters, which on Redlock they do not.
func (c *Client) ListsWaiters() bool {
	inspector, inspects := c.backend.(driver.Inspector)
	return inspects && inspector.ListsWaiters()
}

// Inspect returns who holds key and who waits for it. An idle key has neither,
// and on Redlock no key has waiters.
func (c *Client) Inspect(ctx context.Context, key string) (LockInfo, error) {
	lock, err := c.inspect(ctx, key)
	return lock, operatorError(ctx, "inspect", key, err)
}

func (c *Client) inspect(ctx context.Context, key string) (LockInfo, error) {
	if err := lockkey.Check(key); err != nil {
		return LockInfo{}, err
	}
	inspector, err := capability[driver.Inspector](ctx, c)
	if err != nil {
		return LockInfo{}, err
	}
	locks, err := inspector.Inspect(ctx, []string{key})
	if err != nil {
		return LockInfo{}, err
	}
	return locks[0], locks[0].Err
}

// Revoke takes key away from the holder whose [ClaimInfo] has claimID. If that
// claim is not a holder, the error is [ErrNotHeld] and nobody is disturbed.
//
// The holder's lease ends at once with [ErrRevoked], and is not renewed again.
// Its work may still be running, so its successor enters only when it unlocks
// or its TTL has run out.
func (c *Client) Revoke(ctx context.Context, key, claimID string) error {
	return operatorError(ctx, "revoke", key, c.revoke(ctx, key, claimID))
}

func (c *Client) revoke(ctx context.Context, key, claimID string) error {
	if err := lockkey.Check(key); err != nil {
		return err
	}
	if claimID == "" {
		return fmt.Errorf("%w: the claim's id is empty; a foreign holder has none, and cannot be revoked", ErrInvalid)
	}
	revoker, err := capability[driver.Revoker](ctx, c)
	if err != nil {
		return err
	}
	return revoker.Revoke(ctx, key, claimID)
}

// Diagnose checks that the store can be reached and is set up to keep locks
// safely, and says how to mend what is not. It takes up to a few seconds. An
// outage is a finding, not an error.
func (c *Client) Diagnose(ctx context.Context) ([]Finding, error) {
	diagnoser, err := capability[driver.Diagnoser](ctx, c)
	if err != nil {
		return nil, operatorError(ctx, "diagnose", "", err)
	}
	findings := diagnoser.Diagnose(ctx)
	if ctx.Err() != nil {
		return nil, operatorError(ctx, "diagnose", "", ctx.Err())
	}
	return findings, nil
}

// capability returns the client's backend as one of the optional interfaces, if
// it can be used now.
func capability[T any](ctx context.Context, c *Client) (backend T, err error) {
	backend, capable := c.backend.(T)
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.phase >= closing:
		return backend, ErrClosed
	case !capable:
		return backend, fmt.Errorf("%w by a %T", errors.ErrUnsupported, c.backend)
	}
	return backend, ctx.Err()
}

func operatorError(ctx context.Context, op, key string, err error) error {
	if err == nil {
		return nil
	}
	return &Error{Op: op, Key: key, Err: withContextError(ctx, err)}
}
