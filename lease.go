package dlock

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/go-dlock/dlock/driver"
)

var errMaxHold = fmt.Errorf("%w: it was held for as long as WithMaxHold allows", ErrLost)

// A Lease is one acquisition of a lock. It is renewed until it is unlocked or
// lost, and is safe for concurrent use.
type Lease struct {
	locker *Locker
	shares []share // one for each of locker.keys; never moved, and fixed once the lease is returned

	unlockOnce sync.Once
	releases   sync.WaitGroup // that Unlock waits for
	unlockErr  *Error         // fixed once they are done

	// Client.mu guards the rest.
	done      chan struct{} // made on demand
	err       *Error        // why the lease ended
	endedAt   time.Time
	unlocked  bool
	work      []*workContext
	holdUntil time.Time // set by WithMaxHold, here or on an enclosing lease
	holdTimer *time.Timer

	observation *observation // nil without observers, and once they have heard of the end

	place     int // in Client.leases
	acquired  bool
	interrupt func() // ends the acquisition's wait for a claim; nil unless there is one

	// Most leases have one key, and so need only one allocation.
	firstShare [1]share
	firstHold  hold
}

// Done returns a channel that is closed when the lease is lost or unlocked.
func (l *Lease) Done() <-chan struct{} {
	c := l.locker.client
	c.mu.Lock()
	defer c.mu.Unlock()
	return l.ended()
}

// Err returns nil while the lease is valid, and then an error that matches
// [ErrLost] or [ErrReleased]. It reads the clock itself, so it is right even in
// a process that has just woken from a pause.
func (l *Lease) Err() error {
	c := l.locker.client
	c.mu.Lock()
	defer c.unlockAndReport()
	l.checkClock(time.Now())
	if l.err == nil {
		return nil
	}
	return l.err
}

// ValidUntil returns when the lease will be lost unless it is renewed first, or
// when it ended.
func (l *Lease) ValidUntil() time.Time {
	c := l.locker.client
	c.mu.Lock()
	defer c.mu.Unlock()
	until := earliest(l.holdUntil, l.endedAt)
	for _, s := range l.shares {
		until = earliest(until, s.hold.clock.ValidUntil)
	}
	return until
}

// Keys returns the lease's keys, sorted.
func (l *Lease) Keys() []string { return slices.Clone(l.locker.keys) }

// Token returns the fencing token: a number higher than that of every earlier
// grant of the key that it excludes. A nested lease has the token of the one
// that it re-entered. For a lease on several keys Token returns 0; use
// [Lease.TokenFor].
//
// Only an exclusive lease's token can fence, since holders that share a key
// have different ones.
func (l *Lease) Token() int64 {
	token, _ := l.TokenFor(l.locker.soleKey())
	return token
}

// TokenFor returns the fencing token for key, and whether the lease covers key.
func (l *Lease) TokenFor(key string) (int64, bool) {
	if s := l.shareOf(key); s != nil {
		return s.hold.token, true
	}
	return 0, false
}

// TokenDomain names the tokens that the lease's can be compared with: "clock"
// on memory, Redis and SQL, and "zookeeper".
func (l *Lease) TokenDomain() string { return cmp.Or(l.shares[0].hold.domain, "clock") }

// Exclusive reports whether the lease is on a mutex, or several, and so can fence.
func (l *Lease) Exclusive() bool { return l.locker.mode == driver.Exclusive }

func (l *Lease) shareOf(key string) *share {
	if i, found := slices.BinarySearch(l.locker.keys, key); found {
		return &l.shares[i]
	}
	return nil
}

func (l *Lease) isUnlocked() bool {
	c := l.locker.client
	c.mu.Lock()
	defer c.mu.Unlock()
	return l.unlocked
}

// The methods below are called with Client.mu held.

func (l *Lease) ended() <-chan struct{} {
	if l.done == nil {
		l.done = make(chan struct{})
		if l.err != nil {
			close(l.done)
		}
	}
	return l.done
}

// limitHold starts the clock of WithMaxHold.
func (l *Lease) limitHold(now time.Time) {
	if l.locker.maxHold > 0 {
		l.holdUntil = earliest(l.holdUntil, now.Add(l.locker.maxHold))
	}
	if !l.holdUntil.IsZero() {
		l.holdTimer = time.AfterFunc(l.holdUntil.Sub(now), func() { _ = l.Err() })
	}
}

// checkClock loses the lease if its time is up, whether or not a timer has fired.
func (l *Lease) checkClock(now time.Time) {
	if l.err != nil {
		return
	}
	if !l.holdUntil.IsZero() && !now.Before(l.holdUntil) {
		l.lose(&Error{Op: "hold", Key: l.locker.soleKey(), Err: errMaxHold})
	}
	for _, s := range l.shares {
		s.hold.checkClock(now)
	}
}

// lose ends the lease and those nested in it. It releases nothing, because
// their work may still be running.
func (l *Lease) lose(cause *Error) {
	if l.err != nil {
		return
	}
	l.end(cause, time.Now())
	if l.interrupt != nil {
		l.interrupt()
	} else if l.acquired {
		l.locker.client.logLoss(cause)
		l.endObservation(cause)
	}
	for i := range l.shares {
		l.shares[i].loseDescendants(cause)
	}
}

// end tells the work to stop, and withdraws the lease's reason to renew.
func (l *Lease) end(cause *Error, now time.Time) {
	l.err, l.endedAt = cause, now
	for _, w := range l.work {
		w.cancel(cause)
	}
	l.work = nil
	if l.done != nil {
		close(l.done)
	}
	if l.holdTimer != nil {
		l.holdTimer.Stop()
	}
	for _, s := range l.shares {
		s.hold.dropUser()
	}
	l.locker.client.removeLease(l)
}

// earliest returns the earlier of two times, where the zero time means never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}
