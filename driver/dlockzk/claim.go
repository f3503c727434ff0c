package dlockzk

import (
	"sync"
	"time"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/internal/crowd"
	"github.com/go-dlock/dlock/internal/parallel"
)

// releaseTimeout is how long one call to Release waits for the deletion.
const releaseTimeout = 2 * time.Second

// A claim's node belongs to the goroutine that acquires it until that has
// finished, and then to the one that removes it. No call of zk.Conn can be
// interrupted, so callers only ever wait for those goroutines.
type claim struct {
	backend *Backend
	req     driver.Request

	others    *crowd.Queue // of this client's, on the key
	node      *node
	acquiring parallel.Group
	removed   chan error // closed once the node has gone; the first to receive learns if it was lost

	mu      sync.Mutex
	session *session  // the latest that it has asked for
	why     error     // ErrBusy or ErrUnavailable, whichever was last true
	wokeAt  time.Time // if why is being checked again

	path    string // once granted
	expires time.Time
	expiry  *time.Timer
	ending  ending
}

// An ending is why a claim's node is being removed.
type ending uint8

const (
	notEnded ending = iota
	expired         // it went unrenewed for its TTL
	released
)

func newClaim(b *Backend, req driver.Request) *claim {
	return &claim{backend: b, req: req, removed: make(chan error, 1), why: errNoAnswer}
}

// hold starts the clock of a claim that has been granted.
func (c *claim) hold(term driver.Term) error {
	if !c.node.session.addHold() {
		return driver.ErrClosed
	}
	c.node.life.Granted()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.path, c.expires = c.node.path(), term.Start.Add(c.req.TTL)
	c.expiry = time.AfterFunc(time.Until(c.expires), c.expire)
	return nil
}

func (c *claim) expire() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if left := time.Until(c.expires); left > 0 && c.ending == notEnded {
		c.expiry.Reset(left)
	} else {
		c.end(expired)
	}
}

func (c *claim) Renew(report func(driver.Term, error)) {
	c.mu.Lock()
	s, path, over := c.session, c.path, c.ending != notEnded
	c.mu.Unlock()
	if over {
		report(driver.Term{}, errGone)
		return
	}
	s.renew(path, func(term driver.Term, err error) {
		c.mu.Lock()
		if c.ending == expired { // while the renewal was on its way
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
	c.end(released)
	c.mu.Unlock()
	go func() {
		select {
		case err := <-c.removed:
			report(err)
		case <-time.After(releaseTimeout):
			report(errNoAnswer)
		}
	}()
}

// end starts to remove the node, unless that has begun. The caller holds c.mu.
func (c *claim) end(why ending) {
	if c.ending != notEnded {
		return
	}
	c.ending = why
	go func() {
		defer close(c.removed)
		c.acquiring.Wait()
		lost := c.node != nil && c.node.remove()

		c.mu.Lock()
		defer c.mu.Unlock()
		if c.expiry != nil {
			c.expiry.Stop()
			c.session.dropHold()
		}
		if lost || why == expired {
			c.removed <- errGone
		}
	}()
}
