package dlock

import (
	"context"
	"fmt"
	"time"

	"github.com/go-dlock/dlock/driver"
)

// A share is one lease's part in one hold. The shares of a hold form a tree:
// the root's lease took the key from the store, and each child re-entered it
// through its parent's context. Client.mu guards them.
type share struct {
	lease    *Lease
	hold     *hold
	parent   *share
	children map[*share]struct{}

	// gate has one place, which a child keeps until it and all its descendants
	// have unlocked. A count of entries would not do: goroutines that share a
	// context would all pass as the owner.
	gate chan struct{}
}

var (
	errUpgrade = fmt.Errorf("%w: the context holds a read lock on this key, which a write lock would wait for; "+
		"take the write lock first", ErrDeadlock)
	errGinContext = fmt.Errorf("%w: this request already holds the key, but *gin.Context cannot carry its lease; "+
		"pass c.Request.Context() instead of c", ErrDeadlock)
)

// parentFor returns the share through which l would re-enter key, or nil if it
// has to ask the store. The caller holds Client.mu.
func (l *Locker) parentFor(from enclosing, key string) (*share, error) {
	if from.behindGin.nearest(l.client, key) != nil {
		return nil, errGinContext
	}
	parent := from.carried.nearest(l.client, key)
	if parent == nil {
		return nil, nil
	}
	if l.source != nil {
		if enters, err := l.source.mayEnter(parent.hold); !enters {
			return nil, err
		}
	}
	parent.lease.checkClock(time.Now())
	switch held := parent.lease.locker; {
	case parent.lease.err != nil:
		return nil, parent.lease.err.Err
	case held.limit != l.limit:
		return nil, driver.Conflict(held.limit)
	case held.mode == driver.Shared && l.mode == driver.Exclusive:
		return nil, errUpgrade
	}
	return parent, nil
}

// reenter adds key to the lease if an enclosing lease holds it.
func (l *Lease) reenter(ctx context.Context, from enclosing, key string, wait bool) (entered bool, err error) {
	if from.carried == nil {
		return false, nil
	}
	c := l.locker.client
	c.mu.Lock()
	defer c.unlockAndReport()

	// The parent can end while we wait at its gate, so look again after that.
	var passed *share
	defer func() {
		if passed != nil && !entered {
			<-passed.gate
		}
	}()
	for {
		parent, err := l.locker.parentFor(from, key)
		if passed != nil && passed != parent {
			<-passed.gate
			passed = nil
		}
		switch {
		case parent == nil:
			return false, err
		case l.err != nil:
			return false, l.err
		case passed == parent || !parent.isGated() || parent.tryGate():
			l.addShare(parent.hold, parent)
			return true, nil
		case !wait || ctx.Err() != nil:
			return false, withContextError(ctx, ErrBusy)
		}

		parentEnded, ended := parent.lease.ended(), l.ended()
		c.unlockAndReport()
		select {
		case parent.gate <- struct{}{}:
			passed = parent
		case <-parentEnded:
		case <-ended:
		case <-ctx.Done():
		}
		c.mu.Lock()
	}
}

// isGated reports whether s's children take turns. Readers need not.
func (s *share) isGated() bool { return s.lease.locker.mode != driver.Shared }

func (s *share) tryGate() bool {
	if s.gate == nil {
		s.gate = make(chan struct{}, 1)
	}
	select {
	case s.gate <- struct{}{}:
		return true
	default:
		return false
	}
}

// addShare gives a lease that has not ended a part in h.
func (l *Lease) addShare(h *hold, parent *share) *share {
	l.shares = append(l.shares, share{lease: l, hold: h, parent: parent})
	s := &l.shares[len(l.shares)-1]
	if parent != nil {
		if parent.children == nil {
			parent.children = make(map[*share]struct{})
		}
		parent.children[s] = struct{}{}
		l.holdUntil = earliest(l.holdUntil, parent.lease.holdUntil)
	}
	h.users++
	return s
}

// leave takes s, whose lease has just been unlocked, out of the tree, along
// with the unlocked ancestors that only it kept there. It reports whether that
// emptied the tree, so that the store's lock can go.
func (s *share) leave() bool {
	for ; s.lease.unlocked && len(s.children) == 0; s = s.parent {
		if s.parent == nil {
			return true
		}
		delete(s.parent.children, s)
		if s.parent.isGated() {
			<-s.parent.gate
		}
	}
	return false
}

// loseDescendants ends every lease that re-entered through s, however deep.
func (s *share) loseDescendants(cause *Error) {
	for child := range s.children {
		child.lease.lose(cause)
		if child.lease.unlocked {
			child.loseDescendants(cause)
		}
	}
}
