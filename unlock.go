package dlock

import (
	"errors"
	"fmt"
	"time"
)

const (
	// unlockPatience is how long Unlock waits for the store to confirm.
	unlockPatience = time.Second

	// rollbackPatience is the same for a failed acquisition. It is long enough
	// for a healthy store, and short because the caller's deadline has passed.
	rollbackPatience = 25 * time.Millisecond

	firstReleaseRetry = 5 * time.Millisecond
	lastReleaseRetry  = 500 * time.Millisecond
)

var errUnconfirmed = fmt.Errorf("%w: the release is not confirmed; it is retried until the lock expires", ErrUnavailable)

// Unlock ends the lease's work contexts and then releases the lock, or leaves
// that to the last lease still nested in it. Every call returns the first
// call's result:
//
//   - nil;
//   - [ErrLost] if the lease did not last until now;
//   - [ErrUnavailable] if it did, but the store has not confirmed the release
//     within a second. The release is then retried in the background.
func (l *Lease) Unlock() error {
	l.unlockOnce.Do(func() { l.unlockErr = l.release(unlockPatience) })
	return l.unlockErr
}

func (l *Lease) release(patience time.Duration) error {
	freed, lost := l.detach()
	err := releaseAll(freed, patience)
	if lost != nil {
		return lost
	}
	return err
}

// detach ends the lease and returns the holds that nobody shares any more, and
// the lease's loss if it was lost.
func (l *Lease) detach() (freed []*hold, lost *Error) {
	c := l.locker.client
	c.mu.Lock()
	defer c.unlockAndLog()
	l.checkClock(time.Now())
	if lost = l.err; lost == nil {
		l.end(&Error{Op: "hold", Key: l.locker.soleKey(), Err: ErrReleased})
	}
	l.unlocked = true
	for _, s := range l.shares {
		if s.leave() && c.phase != closed {
			c.moving.add(s.hold)
			freed = append(freed, s.hold)
		}
	}
	return freed, lost
}

// releaseAll releases holds together, and returns the gravest outcome.
func releaseAll(holds []*hold, patience time.Duration) (gravest error) {
	if len(holds) == 0 {
		return nil
	}
	outcomes := make(chan error, len(holds))
	for _, h := range holds {
		r := &release{hold: h, outcome: outcomes, giveUp: time.Now().Add(max(h.length, unlockPatience))}
		r.try()
	}
	timeout := time.NewTimer(patience)
	defer timeout.Stop()
	for range holds {
		select {
		case err := <-outcomes:
			if err != nil && !errors.Is(gravest, ErrLost) {
				gravest = err
			}
		case <-timeout.C:
			if gravest == nil {
				gravest = &Error{Op: "unlock", Key: holds[0].root.lease.locker.soleKey(), Err: errUnconfirmed}
			}
			return gravest
		}
	}
	return gravest
}

// A release removes one claim from the store, trying until that is confirmed or
// the claim has had time to expire.
type release struct {
	hold    *hold
	outcome chan<- error
	giveUp  time.Time
	backoff time.Duration
}

func (r *release) try() { r.hold.claim.Release(r.tried) }

func (r *release) tried(err error) {
	c := r.hold.client
	c.mu.Lock()
	if errors.Is(err, ErrUnavailable) && c.phase != closed && time.Now().Before(r.giveUp) {
		r.backoff = min(max(2*r.backoff, firstReleaseRetry), lastReleaseRetry)
		time.AfterFunc(r.backoff, r.try)
		c.mu.Unlock()
		return
	}
	c.moving.remove(r.hold)
	if errors.Is(err, ErrLost) && !time.Now().Before(r.hold.validUntil) {
		err = nil // it may have expired while the release was on its way, after the work
	}
	if err != nil {
		failure := &Error{Op: "unlock", Key: r.hold.key, Err: err}
		if root := r.hold.root.lease; errors.Is(err, ErrLost) && errors.Is(root.err, ErrReleased) {
			c.losses = append(c.losses, failure) // only now found out
		}
		err = failure
	}
	c.unlockAndLog()
	r.outcome <- err
}
