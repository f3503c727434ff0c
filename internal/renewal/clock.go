// Package renewal keeps something alive in a store that would otherwise expire
// it: a lock's claim, or the record of work that is running.
package renewal

import (
	"fmt"
	"time"

	"github.com/go-dlock/dlock/driver"
)

// ErrUnrenewed is the loss of what ran out.
var ErrUnrenewed = fmt.Errorf("%w: it could not be renewed", driver.ErrLost)

// A Clock says when to renew, and when it has become too late.
type Clock struct {
	ValidUntil time.Time     // zero before the first term
	Length     time.Duration // of the latest term
	Failure    error         // of the latest renewal
}

// Extend applies a term, and returns when to renew it. It reports false if the
// term ends no later than the one in force.
func (c *Clock) Extend(term driver.Term) (renewAt time.Time, extended bool) {
	// The margin covers a store whose clock runs fast, and a timer that fires late.
	until := term.Start.Add(term.Length - term.Length/20 - 5*time.Millisecond)
	if !until.After(c.ValidUntil) {
		return time.Time{}, false
	}
	*c = Clock{ValidUntil: until, Length: term.Length}
	return term.Start.Add(term.Length / 3), true
}

// RetryAt returns when to act again after starting a renewal, which may never be answered.
func (c *Clock) RetryAt(now time.Time) time.Time {
	return now.Add(min(c.Length/10, c.ValidUntil.Sub(now)))
}

// Loss returns an ErrLost if the term is over.
func (c *Clock) Loss(now time.Time) error {
	switch {
	case c.ValidUntil.IsZero() || now.Before(c.ValidUntil):
		return nil
	case c.Failure == nil:
		return fmt.Errorf("%w: no renewal was answered in time", ErrUnrenewed)
	default:
		// Not wrapped: to callers ErrUnavailable means that no work has run.
		return fmt.Errorf("%w: %s", ErrUnrenewed, c.Failure.Error())
	}
}

// Backoff returns the pause before the next attempt at a last write, such as a
// release, given the previous pause or 0.
func Backoff(previous time.Duration) time.Duration {
	return min(max(2*previous, 5*time.Millisecond), 500*time.Millisecond)
}
