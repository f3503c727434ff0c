// Package backlog matches a scheduler's calls of a job to the times that were
// due. Neither robfig/cron nor gocron tells a job which time it is called for,
// and both can queue calls or drop them.
package backlog

import "time"

// Limit is how many times are kept. Those whose calls were dropped are never taken.
const Limit = 4096

// A Backlog has the times that have been due, and for which no call has come yet.
type Backlog struct {
	Latest time.Time // that was ever added
	times  []entry
}

type entry struct{ due, next time.Time }

// Add notes that due has come, unless that or a later time is known.
func (b *Backlog) Add(due time.Time) {
	if !due.After(b.Latest) {
		return
	}
	if last := len(b.times) - 1; last >= 0 && b.times[last].next.IsZero() {
		b.times[last].next = due
	}
	b.Latest, b.times = due, append(b.times[max(len(b.times)-Limit+1, 0):], entry{due: due})
}

// HasAfter reports whether any of the times is later than t.
func (b *Backlog) HasAfter(t time.Time) bool {
	return len(b.times) > 0 && b.times[len(b.times)-1].due.After(t)
}

// Take returns the newest time, if there is one, and the time after it, unless
// that is still to come. Queued calls use up every time in either order. Taking
// the oldest would, after a dropped call, leave this instance behind the others for good.
func (b *Backlog) Take() (due, next time.Time, found bool) {
	last := len(b.times) - 1
	if last < 0 {
		return due, next, false
	}
	taken := b.times[last]
	b.times = b.times[:last]
	return taken.due, taken.next, true
}
