package dlock

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"time"

	"github.com/go-dlock/dlock/driver"
)

const (
	// searchAfter is how long a nested wait lasts before the store is searched.
	searchAfter = time.Second

	// searchEvery is the least time between searches. A slow search is followed
	// by searchPause times its length, so that a large graph cannot load the store.
	searchEvery = 500 * time.Millisecond
	searchPause = 4

	searchTimeout = 5 * time.Second

	// maxNestingBytes bounds what a waiter records, each hold counting as its
	// key and holdOverhead.
	maxNestingBytes = 16 << 10
	holdOverhead    = 32
)

// A detector breaks the deadlocks whose victim is a call of its client. It runs
// only while a call that holds one key has waited long for another.
type detector struct {
	inspector driver.Inspector // nil if the store does not know its waiters

	// Client.mu guards the rest.
	waits  map[string]*nestedWait // by the ID of their Nesting
	timer  *time.Timer
	active bool // the timer is running, or a search is
	cancel context.CancelFunc
	seen   map[claimInRole]bool // by the latest search
}

// A nestedWait is a wait for the store by a call that holds other keys.
type nestedWait struct {
	driver.Nesting
	lease *Lease
	began time.Time
	err   error // set if it is a victim
}

// A claimInRole is a claim as a holder or as a waiter. A claim never returns to a role it has left.
type claimInRole struct {
	id      string
	holding bool
}

func newDetector(b driver.Backend) detector {
	if inspector, ok := b.(driver.Inspector); ok && inspector.ListsWaiters() {
		return detector{inspector: inspector, waits: make(map[string]*nestedWait)}
	}
	return detector{}
}

// nestedWait returns what the lease's next wait would keep from others: its own
// keys so far, and those of the leases around it. It is nil if that is nothing.
func (l *Lease) nestedWait(from enclosing) *nestedWait {
	c := l.locker.client
	if c.detector.inspector == nil || (len(l.shares) == 0 && from == enclosing{}) {
		return nil
	}
	var holds []driver.Hold
	room := maxNestingBytes
	record := func(lease *Lease) {
		if lease.locker.client != c || lease.err != nil {
			return
		}
		for i := 0; i < len(lease.shares) && room > 0; i++ {
			h := lease.shares[i].hold
			holds = append(holds, driver.Hold{Key: h.key, Token: h.storedToken()})
			room -= len(h.key) + holdOverhead
		}
	}
	c.mu.Lock()
	for _, o := range [...]*ownership{from.carried, from.behindGin} {
		for ; o != nil; o = o.outer {
			record(o.lease)
		}
	}
	record(l) // last: two calls of Multi cannot deadlock each other
	c.mu.Unlock()
	if holds == nil {
		return nil
	}
	return &nestedWait{Nesting: driver.Nesting{ID: rand.Text(), Holds: holds}, lease: l, began: time.Now()}
}

// watch starts to look out for w. The caller holds c.mu.
func (c *Client) watch(w *nestedWait) {
	c.detector.waits[w.ID] = w
	if !c.detector.active {
		c.searchIn(searchAfter)
	}
}

func (c *Client) searchIn(pause time.Duration) {
	d := &c.detector
	d.active = len(d.waits) > 0 && c.phase < closing
	if d.active {
		d.timer = time.AfterFunc(pause, c.searchForDeadlocks)
	} else {
		d.seen = nil
	}
}

// stop needs Client.mu.
func (d *detector) stop() {
	if d.timer != nil {
		d.timer.Stop()
	}
	if d.cancel != nil {
		d.cancel()
	}
}

func (c *Client) searchForDeadlocks() {
	d, began := &c.detector, time.Now()
	ctx, cancel := context.WithTimeout(context.Background(), searchTimeout)
	defer cancel()
	c.mu.Lock()
	held, before := d.longWaitersHolds(began), d.seen
	d.cancel = cancel
	c.mu.Unlock()

	locks, err := walkBack(ctx, d.inspector, held)
	seen := before // an outage proves nothing, and the waits report it themselves
	victims := make(map[string]error)
	if err == nil {
		seen = keepLasting(locks, before)
		for _, found := range deadlocksOf(linksIn(locks)) {
			maps.Copy(victims, found.victims())
		}
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	for id, err := range victims {
		if w := d.waits[id]; w != nil {
			w.err = err
			w.lease.interrupt()
		}
	}
	d.seen = seen
	c.searchIn(max(searchEvery, min(searchPause*time.Since(began), searchTimeout)))
}

func (d *detector) longWaitersHolds(now time.Time) (holds []driver.Hold) {
	for _, w := range d.waits {
		if now.Sub(w.began) >= searchAfter {
			holds = append(holds, w.Holds...)
		}
	}
	return holds
}

// walkBack reads the keys of holds, then the keys that their waiters hold, and
// so on. That covers every cycle through holds, and costs least when nobody
// waits for them. A key that cannot be read only hides the cycles through it.
func walkBack(ctx context.Context, inspector driver.Inspector, holds []driver.Hold) (locks []LockInfo, err error) {
	visited := make(map[string]bool)
	for len(holds) > 0 {
		var keys []string
		for _, h := range holds {
			if !visited[h.Key] {
				visited[h.Key], keys = true, append(keys, h.Key)
			}
		}
		holds = nil
		for batch := range slices.Chunk(keys, inspectBatch) {
			found, err := inspector.Inspect(ctx, batch)
			if err != nil {
				return nil, err
			}
			for _, lock := range found {
				for _, w := range lock.Waiters {
					holds = append(holds, holdsOf(w)...)
				}
			}
			locks = append(locks, found...)
		}
	}
	return locks, nil
}

// keepLasting returns all the claims in locks, and then removes from locks those
// that were not seen before. Keys are read one after another, but whatever two
// searches both see was all there at once, in the time between them.
func keepLasting(locks []LockInfo, before map[claimInRole]bool) map[claimInRole]bool {
	seen := make(map[claimInRole]bool)
	keep := func(claims []ClaimInfo, holding bool) []ClaimInfo {
		return slices.DeleteFunc(claims, func(c ClaimInfo) bool {
			seen[claimInRole{c.ID, holding}] = true
			return !before[claimInRole{c.ID, holding}]
		})
	}
	for i := range locks {
		locks[i].Holders, locks[i].Waiters = keep(locks[i].Holders, true), keep(locks[i].Waiters, false)
	}
	return seen
}
