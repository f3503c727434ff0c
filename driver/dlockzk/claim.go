package dlockzk

import (
	"context"
	"sync"
	"time"

	"github.com/go-dlock/dlock/driver"
)

// releasePatience is how long one call to Release waits for the deletion.
const releasePatience = 2 * time.Second

// A claim's node belongs to the goroutine that acquires it until that has
// finished, and then to the one that purges it. No call of zk.Conn can be
// interrupted, so callers only ever wait for those goroutines.
type claim struct {
	backend *Backend
	req     driver.Request

	node      *node
	acquiring sync.WaitGroup

	purging  sync.Once
	purged   chan struct{}
	vanished bool // the node had gone by no doing of ours; set before purged is closed

	mu      sync.Mutex
	session *session  // the latest that it has asked for
	why     error     // ErrBusy or ErrUnavailable, whichever was last true
	wokeAt  time.Time // if why is being checked again

	path     string // once granted
	expires  time.Time
	reaper   *time.Timer
	expired  bool
	released bool
	answered bool // a release has had its result
}

func newClaim(b *Backend, req driver.Request) *claim {
	return &claim{backend: b, req: req, purged: make(chan struct{}), why: errNoAnswer}
}

// hold starts the clock of a claim that has been granted.
func (c *claim) hold(term driver.Term) error {
	if !c.node.session.addHold() {
		return driver.ErrClosed
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.path, c.expires = c.node.path(), term.Start.Add(c.req.TTL)
	c.reaper = time.AfterFunc(time.Until(c.expires), c.reap)
	return nil
}

func (c *claim) reap() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if left := time.Until(c.expires); left > 0 && !c.released {
		c.reaper.Reset(left)
	} else if !c.released {
		c.expired = true
		c.purge()
	}
}

func (c *claim) Renew(report func(driver.Term, error)) {
	c.mu.Lock()
	s, path, over := c.session, c.path, c.expired || c.released
	c.mu.Unlock()
	if over {
		report(driver.Term{}, errGone)
		return
	}
	s.renew(path, func(term driver.Term, err error) {
		c.mu.Lock()
		if c.expired { // while the renewal was on its way
			err = errGone
		} else if expires := term.Start.Add(c.req.TTL); err == nil && expires.After(c.expires) {
			c.expires = expires
		}
		c.mu.Unlock()
		report(term, err)
	})
}

func (c *claim) Release(report func(error)) {
	c.mu.Lock()
	c.released = true
	c.mu.Unlock()
	c.purge()
	go func() {
		select {
		case <-c.purged:
			report(c.releaseResult())
		case <-time.After(releasePatience):
			report(errNoAnswer)
		}
	}()
}

func (c *claim) releaseResult() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	lost := c.path != "" && !c.answered && (c.expired || c.vanished)
	if c.answered = true; lost {
		return errGone
	}
	return nil
}

// purge starts to delete the node. It does not give up while the session
// lives, since until then nothing else would remove it.
func (c *claim) purge() {
	c.purging.Do(func() {
		go func() {
			defer close(c.purged)
			c.acquiring.Wait()
			c.vanished = c.node != nil && !removeForGood(c.node)

			c.mu.Lock()
			defer c.mu.Unlock()
			if c.reaper != nil {
				c.reaper.Stop()
				c.session.dropHold()
			}
		}()
	})
}

// removeForGood reports whether the node may have been there to remove.
func removeForGood(n *node) (found bool) {
	for n.mayExist() {
		if n.session.awaitUp(context.Background()) != nil {
			continue
		}
		deleted, err := n.remove()
		if found = found || deleted || err != nil; err != nil {
			time.Sleep(retryAfter)
		}
	}
	return found
}
