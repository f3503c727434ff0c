package dlock

import (
	"cmp"
	"fmt"
	"maps"
	"time"
)

// An Option changes one setting of a [Locker]. An invalid one makes every use
// of that Locker fail with [ErrInvalid].
type Option func(*settings) error

type settings struct {
	ttl         time.Duration
	waitTimeout time.Duration // 0: as long as the context lives
	maxHold     time.Duration // 0: no limit
	handoff     time.Duration // 0: none
	maxWaiters  int           // 0: no limit
	asyncUnlock bool
	identity    string
	labels      map[string]string
}

// WithTTL replaces [Config.TTL] for this lock. A call that re-enters a lock
// keeps the TTL that it was taken with.
func WithTTL(ttl time.Duration) Option {
	return func(s *settings) error {
		s.ttl = ttl
		return checkTTL(ttl)
	}
}

// WithWaitTimeout bounds the wait for the lock, but not the work done under it.
// A wait that runs out matches [context.DeadlineExceeded], and [ErrBusy] or
// [ErrUnavailable].
func WithWaitTimeout(timeout time.Duration) Option {
	return func(s *settings) error {
		if timeout <= 0 {
			return fmt.Errorf("%w: a wait timeout of %v is not positive; TryLock and TryDo do not wait", ErrInvalid, timeout)
		}
		s.waitTimeout = timeout
		return nil
	}
}

// WithMaxHold ends a lease as lost once it has been held for d, along with the
// leases nested in it. Renewal then stops, so the successor of a hung holder
// enters within a TTL. By default there is no limit.
//
// On a call that re-enters a lock, it ends only that call's lease: the lock and
// the call's turn stay taken while the enclosing lease lives.
func WithMaxHold(d time.Duration) Option {
	return func(s *settings) error {
		if d <= 0 {
			return fmt.Errorf("%w: a maximum hold of %v is not positive; leave the option out for no limit", ErrInvalid, d)
		}
		s.maxHold = d
		return nil
	}
}

// WithMaxWaiters refuses a call with [ErrBusy] at once if it would have to wait
// behind n others, so that a hot key sheds load. It counts the waiters of all
// processes, except on a Redlock and behind [WithLocalHandoff], where it counts this client's.
func WithMaxWaiters(n int) Option {
	return func(s *settings) error {
		if n <= 0 {
			return fmt.Errorf("%w: a limit of %d waiters is not positive; TryLock and TryDo do not wait", ErrInvalid, n)
		}
		s.maxWaiters = n
		return nil
	}
}

// WithLocalHandoff speeds up a hot key. For d after the store has granted it, an
// Unlock passes the lock straight to this client's next waiter, and readers share
// one claim. The lock is released as soon as nobody here wants it. Each writer
// still gets a higher token, and loss, revocation and [WithMaxHold] end the hand-offs.
//
// It gives up:
//
//   - the order of arrival across processes, and with calls that lack the option:
//     for d, this client's later callers go first, even by TryLock;
//   - the store's word at each Unlock: if the store has lost the lock, a lease
//     may be unlocked with no error, and be followed by others, until the next renewal;
//   - an exact view: the store shows one holder for all the hand-offs, with the first's token
//     and age, and a waiter behind them only after 250 ms. Readers that share a claim are revoked together.
//
// The lock passes only between calls with the same mode, TTL, d, maximum hold, identity and labels.
// Semaphores and tickets ignore the option, as do writers on ZooKeeper, whose tokens only the store can make.
func WithLocalHandoff(d time.Duration) Option {
	return func(s *settings) error {
		if d <= 0 {
			return fmt.Errorf("%w: a local hand-off of %v is not positive; leave the option out for none", ErrInvalid, d)
		}
		s.handoff = d
		return nil
	}
}

// WithAsyncUnlock makes [Lease.Unlock], and so Do and TryDo, act as [Lease.UnlockAsync].
func WithAsyncUnlock() Option {
	return func(s *settings) error {
		s.asyncUnlock = true
		return nil
	}
}

// WithIdentity replaces [Config.Identity] for this lock, as for one that is taken
// on behalf of a user or another program.
func WithIdentity(identity string) Option {
	return func(s *settings) error {
		s.identity = cmp.Or(identity, s.identity)
		return checkIdentity(identity)
	}
}

// WithLabels stores labels with the claim, to tell operators what it is for.
// They add to those of an earlier WithLabels. Names and values may total 4 KiB.
func WithLabels(labels map[string]string) Option {
	labels = maps.Clone(labels)
	return func(s *settings) error {
		if s.labels == nil {
			s.labels = make(map[string]string, len(labels))
		}
		maps.Copy(s.labels, labels)
		return checkLabels(s.labels)
	}
}
