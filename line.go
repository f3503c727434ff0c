package dlock

import (
	"container/list"
	"time"

	"github.com/go-dlock/dlock/driver"
)

// hideFor is the longest that a waiter stays out of the store. It does so only
// behind hand-offs, where a claim for each would cost more than they save.
const hideFor = 250 * time.Millisecond

// A line is the turns of one client that wait for one key, in order of arrival.
// Those that are shown come first. Client.mu guards it.
type line struct {
	client   *Client
	key      string
	run      *run          // nil unless one is open
	waiting  list.List     // of *turn
	hidden   *list.Element // the first that is not shown
	handedAt time.Time
	timer    *time.Timer
	firesAt  time.Time // zero unless the timer is running
}

// join puts t at the end of its line, where it may be granted or shown at once.
func (c *Client) join(t *turn) (*line, *list.Element, error) {
	l, now := c.lines[t.key], time.Now()
	if l == nil {
		l = &line{client: c, key: t.key}
		c.lines[l.key] = l
	}
	if t.wait && now.Sub(l.handedAt) < hideFor {
		t.showAt = now.Add(hideFor)
	}
	if err := l.refusal(t); err != nil && !l.showReaders(t) {
		return nil, nil, err
	}
	place := l.waiting.PushBack(t)
	if l.hidden == nil {
		l.hidden = place
	}
	l.advanceTo(now)
	return l, place, nil
}

// refusal is for what the store cannot refuse, since it would not have all the waiters.
func (l *line) refusal(t *turn) error {
	switch most := t.locker.maxWaiters; {
	case l.hidden == nil && t.showAt.IsZero():
		return nil
	case !t.wait:
		return ErrBusy
	case most > 0 && l.waiting.Len() >= most:
		return driver.ErrTooManyWaiters
	default:
		return nil
	}
}

// showReaders leaves it to the store to refuse a reader behind readers, who may
// only be waiting for its answer. It reports whether t is one.
func (l *line) showReaders(t *turn) bool {
	if t.locker.mode != driver.Shared || l.head().locker.mode != driver.Shared {
		return false
	}
	t.showAt = time.Time{}
	for place := l.hidden; place != nil; place = place.Next() {
		place.Value.(*turn).showAt = time.Time{}
	}
	return true
}

func (l *line) head() *turn {
	if first := l.waiting.Front(); first != nil {
		return first.Value.(*turn)
	}
	return nil
}

func (l *line) remove(place *list.Element) {
	if l.hidden == place {
		l.hidden = place.Next()
	}
	l.waiting.Remove(place)
}

// handOver lets the head go, once it has its grant.
func (l *line) handOver(now time.Time) {
	l.head().wake()
	l.remove(l.waiting.Front())
	l.handedAt = now
}

// begin opens a run on the claim that the store has granted t.
func (l *line) begin(t *turn, grant driver.Grant) {
	r := &run{line: l, first: t.locker, claim: t.own, grant: grant, token: grant.Token, reserved: grant.Token}
	if _, hasTokens := t.own.(driver.Reserver); hasTokens || t.locker.mode == driver.Shared {
		length := t.locker.handoff
		if t.locker.maxHold > 0 {
			length = min(length, t.locker.maxHold)
		}
		r.until = time.Now().Add(length)
	}
	r.admit(t)
	previous := l.run
	l.run = r
	if previous != nil {
		previous.finish()
	}
}

// advance does whatever has become due. It follows every change of the line or its run.
func (l *line) advance() { l.advanceTo(time.Now()) }

func (l *line) advanceTo(now time.Time) {
	if r := l.run; r != nil {
		if !r.serve(now) {
			l.run = nil
		} else if r.turns == 0 { // it waits for tokens
			l.fireBy(r.until)
		}
		r.finish()
	}
	for ; l.hidden != nil; l.hidden = l.hidden.Next() {
		t := l.hidden.Value.(*turn)
		if now.Before(t.showAt) && (l.run != nil || t != l.head()) {
			l.fireBy(t.showAt)
			return
		}
		t.shown = true
		t.wake()
	}
	if l.run == nil && l.waiting.Len() == 0 && l.client.lines[l.key] == l {
		delete(l.client.lines, l.key)
	}
}

func (l *line) fireBy(at time.Time) {
	if !l.firesAt.IsZero() && !at.Before(l.firesAt) {
		return
	}
	if l.timer != nil {
		l.timer.Stop()
	}
	l.timer, l.firesAt = time.AfterFunc(time.Until(at), l.fire), at
}

func (l *line) fire() {
	l.client.mu.Lock()
	defer l.client.unlockAndReport()
	l.firesAt = time.Time{}
	l.advance()
}
