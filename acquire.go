package dlock

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-dlock/dlock/internal/refusal"
)

// errLapsed means that a key was lost before its lease was complete: a grant
// came too late to be of use, or an outage struck while Multi waited for a
// later key. No work has run, so the acquisition can start again.
var errLapsed = fmt.Errorf("%w: the grant ran out before it could be used", ErrUnavailable)

func (l *Locker) acquire(ctx context.Context, wait bool) (lease *Lease, err error) {
	if len(l.client.observers) > 0 && ctx.Err() == nil {
		lease, err = l.acquireObserved(ctx, wait)
	} else {
		lease, err = l.obtain(ctx, wait)
	}
	if note := refusal.NoteIn(ctx); err == nil && note != nil {
		note.Reported.Store(false)
	} else if err != nil && l.invalid == nil { // which all calls share
		l.client.explain(err, note)
	}
	return lease, err
}

func (l *Locker) obtain(ctx context.Context, wait bool) (*Lease, error) {
	if l.invalid != nil {
		return nil, l.invalid
	}
	if l.waitTimeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, l.waitTimeout)
		defer cancel()
	}
	from := enclosingOf(ctx)
	releases := l.client.unwatchedReleases(l.keys)
	for {
		lease, err := l.attempt(ctx, from, wait)
		if releases != nil && (errors.Is(err, ErrBusy) || errors.Is(err, ErrConflict)) && awaitReleases(ctx, releases) {
			releases = nil // it may have been refused only by what was already unlocked
			continue
		}
		if !errors.Is(err, errLapsed) {
			return lease, err
		}
		if !wait || ctx.Err() != nil {
			return nil, lockError(l.soleKey(), withContextError(ctx, err))
		}
	}
}

// admit registers a new lease, unless waiting for it would be pointless.
func (l *Lease) admit(ctx context.Context, from enclosing) error {
	locker, c, ended := l.locker, l.locker.client, ctx.Err()
	c.mu.Lock()
	defer c.unlockAndReport()
	for _, key := range locker.keys {
		if _, err := locker.parentFor(from, key); err != nil {
			return lockError(key, err)
		}
	}
	switch {
	case c.phase >= closing:
		return lockError(locker.soleKey(), ErrClosed)
	case ended != nil:
		return lockError(locker.soleKey(), ended)
	}
	c.addLease(l)
	return nil
}

// attempt takes every key in order, or none.
func (l *Locker) attempt(ctx context.Context, from enclosing, wait bool) (*Lease, error) {
	lease := &Lease{locker: l}
	lease.shares = slices.Grow(lease.firstShare[:0], len(l.keys))
	if err := lease.admit(ctx, from); err != nil {
		return nil, err
	}

	var err error
	for _, key := range l.keys {
		err = lease.take(ctx, from, key, wait)
		if err != nil {
			err = lockError(key, err)
			break
		}
	}
	err = lease.complete(err)
	if err != nil {
		lease.release(rollbackTimeout)
		return nil, err
	}
	return lease, nil
}

// take adds key to the lease, from an enclosing lease or else from the store.
func (l *Lease) take(ctx context.Context, from enclosing, key string, wait bool) error {
	if entered, err := l.reenter(ctx, from, key, wait); entered || err != nil {
		return err
	}
	locker, c := l.locker, l.locker.client
	var nested *nestedWait
	if wait {
		nested = l.nestedWait(from)
	}
	h := &l.firstHold
	if h.client != nil {
		h = new(hold)
	}
	h.client, h.key, h.clock.Length = c, key, locker.ttl
	claim, err := locker.claim(h, wait, nested)
	if err != nil {
		return err
	}
	h.claim = claim
	var interrupt func()
	if t, isTurn := claim.(*turn); isTurn { // a context would cost it a fifth of its speed
		interrupt = t.interrupt
	} else {
		ctx, interrupt = context.WithCancel(ctx)
		defer interrupt()
	}
	if err := l.beginClaim(h, nested, interrupt); err != nil {
		return err
	}
	grant, err := claim.Acquire(ctx)

	c.mu.Lock()
	defer c.unlockAndReport()
	l.interrupt = nil
	if nested != nil {
		delete(c.detector.waits, nested.ID)
	}
	switch {
	case c.phase != open:
		return ErrClosed
	case nested != nil && nested.err != nil:
		return nested.err
	case err != nil:
		return withContextError(ctx, err)
	}
	h.token, h.domain = grant.Token, grant.TokenDomain
	h.extend(grant.Term)
	return nil
}

// beginClaim makes h part of the lease before anything is sent, so that rolling
// the lease back releases it, whatever became of the request.
func (l *Lease) beginClaim(h *hold, nested *nestedWait, interrupt func()) error {
	c := l.locker.client
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.phase != open:
		return ErrClosed
	case l.err != nil:
		return l.err
	}
	h.root = l.addShare(h, nil)
	h.setPending(true)
	l.interrupt = interrupt
	if nested != nil {
		c.watch(nested)
	}
	return nil
}

// complete turns the keys taken so far into a held lease, unless taking one
// failed with err or one has been lost meanwhile.
func (l *Lease) complete(err error) error {
	c := l.locker.client
	c.mu.Lock()
	defer c.unlockAndReport()
	now := time.Now()
	l.checkClock(now)
	switch {
	case l.err != nil:
		return errLapsed
	case err != nil:
		return err
	}
	l.acquired = true
	for _, s := range l.shares {
		if s.parent == nil {
			s.hold.setPending(false)
		}
	}
	l.limitHold(now)
	return nil
}

func lockError(key string, err error) error {
	return &Error{Op: "lock", Key: key, Err: err}
}

// withContextError makes err, which may be nil, match ctx's error too.
func withContextError(ctx context.Context, err error) error {
	switch ended := ctx.Err(); {
	case ended == nil || errors.Is(err, ended):
		return err
	case err == nil:
		return ended
	default:
		return fmt.Errorf("%w: %w", err, ended)
	}
}
