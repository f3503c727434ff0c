package dlock

import (
	"container/heap"
	"time"
)

// A scheduler wakes each of a client's holds at its time. One timer serves
// them all, and is left running when a hold leaves: starting a timer wakes a
// thread, which would cost a short hold more than the rest of its work.
// Client.mu guards it.
type scheduler struct {
	holds   holdHeap
	timer   *time.Timer
	firesAt time.Time // zero unless the timer is running
}

// schedule has h.wake called at the given time, in place of any earlier choice.
func (c *Client) schedule(h *hold, at time.Time) {
	sched := &c.scheduler
	h.wakeAt = at
	if h.place == 0 {
		heap.Push(&sched.holds, h)
	} else {
		heap.Fix(&sched.holds, h.place-1)
	}
	c.fireBy(at)
}

func (c *Client) unschedule(h *hold) {
	if h.place != 0 {
		heap.Remove(&c.scheduler.holds, h.place-1)
	}
}

func (c *Client) fireBy(at time.Time) {
	sched := &c.scheduler
	if !sched.firesAt.IsZero() && !at.Before(sched.firesAt) {
		return
	}
	sched.firesAt = at
	if sched.timer == nil {
		sched.timer = time.AfterFunc(time.Until(at), c.fire)
	} else {
		sched.timer.Reset(time.Until(at))
	}
}

// fire sets the timer again before it calls the logger or the store, so that no
// loss depends on a call returning.
func (c *Client) fire() {
	c.mu.Lock()
	sched, now := &c.scheduler, time.Now()
	var renewals []*hold
	for len(sched.holds) > 0 && !sched.holds[0].wakeAt.After(now) {
		if h := heap.Pop(&sched.holds).(*hold); h.wake(now) {
			renewals = append(renewals, h)
		}
	}
	sched.firesAt = time.Time{}
	if len(sched.holds) > 0 {
		c.fireBy(sched.holds[0].wakeAt)
	}
	reports := c.takeReports()
	c.mu.Unlock()

	for _, h := range renewals {
		h.claim.Renew(h.renewed)
	}
	for _, report := range reports {
		report()
	}
}

// recheck brings forward the renewals of the holds on key, or of all if it is
// empty, since one may have been revoked. That is rare, so holds have no index.
func (c *Client) recheck(key string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	for _, l := range c.lines {
		if l.run != nil && (key == "" || l.key == key) {
			l.run.doubts++
		}
	}
	for _, lease := range c.leases {
		for _, s := range lease.shares {
			if h := s.hold; key == "" || h.key == key {
				h.maybeRevoked = true
				if !h.clock.ValidUntil.IsZero() {
					c.schedule(h, now)
				}
			}
		}
	}
}

// A holdHeap has the hold that wakes first on top.
type holdHeap []*hold

func (hs holdHeap) Len() int           { return len(hs) }
func (hs holdHeap) Less(i, j int) bool { return hs[i].wakeAt.Before(hs[j].wakeAt) }

func (hs holdHeap) Swap(i, j int) {
	hs[i], hs[j] = hs[j], hs[i]
	hs[i].place, hs[j].place = i+1, j+1
}

func (hs *holdHeap) Push(h any) {
	*hs = append(*hs, h.(*hold))
	h.(*hold).place = len(*hs)
}

func (hs *holdHeap) Pop() any {
	last := len(*hs) - 1
	h := (*hs)[last]
	(*hs)[last], *hs, h.place = nil, (*hs)[:last], 0
	return h
}
