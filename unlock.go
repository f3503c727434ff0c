package dlock

import (
	"errors"
	"fmt"
	"time"

	"github.com/go-dlock/dlock/internal/renewal"
)

const (
	// unlockTimeout is how long Unlock waits for the store to confirm.
	unlockTimeout = time.Second

	// rollbackTimeout is the same for a failed acquisition. It is long enough
	// for a healthy store, and short because the caller's deadline has passed.
	rollbackTimeout = 25 * time.Millisecond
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
	if l.locker.asyncUnlock {
		return l.UnlockAsync()
	}
	return l.unlock(unlockTimeout)
}

// UnlockAsync is like Unlock, but does not wait for the store. So it cannot report
// a loss that only the release finds, or a release that fails: those are logged.
//
// For a moment other clients may still find the lock busy. This client's TryLock
// waits for the release, and so do [Client.Shutdown] and [Client.Close].
func (l *Lease) UnlockAsync() error { return l.unlock(0) }

func (l *Lease) unlock(timeout time.Duration) error {
	l.unlockOnce.Do(func() {
		l.release(timeout)
		if len(l.locker.client.observers) > 0 {
			l.observeUnlock()
		}
	})
	if l.unlockErr == nil {
		return nil
	}
	return l.unlockErr
}

// release frees the lease's keys together, and leaves in l.unlockErr the most serious
// outcome that is known within timeout, which may be 0.
func (l *Lease) release(timeout time.Duration) {
	for _, h := range l.detach(make([]*hold, 0, 4), timeout) {
		h.release()
	}
	l.releases.Wait()
}

// detach ends the lease, and appends to freed the holds that nobody shares any more.
func (l *Lease) detach(freed []*hold, timeout time.Duration) []*hold {
	c, now := l.locker.client, time.Now()
	c.mu.Lock()
	defer c.unlockAndReport()
	l.checkClock(now)
	l.unlockErr = l.err
	if l.err == nil {
		l.end(&Error{Op: "hold", Key: l.locker.soleKey(), Err: ErrReleased}, now)
	}
	l.unlocked = true
	for i := range l.shares {
		h := l.shares[i].hold
		if !l.shares[i].leave() || c.phase == closed {
			continue
		}
		h.beginRelease(now.Add(timeout + h.clock.Length))
		freed = append(freed, h)
		if timeout == 0 {
			c.releaseUnwatched(h)
		} else {
			h.freedBy = l
			l.releases.Add(1)
			c.schedule(h, now.Add(timeout))
		}
	}
	return freed
}

// beginRelease needs Client.mu, and must be followed by release once that is free.
func (h *hold) beginRelease(until time.Time) {
	h.releaseUntil = until
	h.setPending(true)
}

// release removes the claim from the store, trying until that is confirmed or
// the claim has had time to expire.
func (h *hold) release() { h.claim.Release(h.released) }

func (h *hold) released(err error) {
	c := h.client
	c.mu.Lock()
	defer c.unlockAndReport()
	switch {
	case errors.Is(err, ErrUnavailable) && c.phase != closed && time.Now().Before(h.releaseUntil):
		h.backoff = renewal.Backoff(h.backoff)
		time.AfterFunc(h.backoff, h.release)
		return
	case errors.Is(err, ErrLost) && !time.Now().Before(h.clock.ValidUntil):
		err = nil // it may have expired while the release was on its way, after the work
	case errors.Is(err, ErrLost) && errors.Is(h.root.lease.err, ErrReleased):
		c.logLoss(&Error{Op: "unlock", Key: h.key, Err: err}) // only now found out
	}
	h.setPending(false)
	c.unschedule(h)
	h.answerUnlock(err)
	if h.afterRelease != nil {
		h.afterRelease(err)
	}
}

// answerUnlock gives the release's outcome to the lease that waits for it, if one still does.
func (h *hold) answerUnlock(err error) {
	l := h.freedBy
	if l == nil {
		return
	}
	if err != nil && (l.unlockErr == nil || !errors.Is(l.unlockErr, ErrLost)) {
		l.unlockErr = &Error{Op: "unlock", Key: h.key, Err: err}
	}
	h.freedBy = nil
	l.releases.Done()
}
