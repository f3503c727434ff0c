package dlockzk

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/go-dlock/dlock/driver"
)

const (
	// tryTimeout is how long a claim that may not wait gives the servers.
	tryTimeout = 3 * time.Second

	// maxQueued bounds one client's waiters in a key's queue. Every claim lists
	// the whole queue, and a long listing holds up the server's other sessions.
	maxQueued = 1000

	retryAfter = 50 * time.Millisecond

	// overdueAfter is when a waiter that was woken no longer knows the key to be busy.
	overdueAfter = 500 * time.Millisecond
)

var (
	errRequeue = errors.New("the claim's node has gone")
	errTooSlow = fmt.Errorf("%w: ZooKeeper answers too slowly for this TTL", driver.ErrUnavailable)
)

func (c *claim) Acquire(ctx context.Context) (driver.Grant, error) {
	others, leave, err := c.backend.crowds.Enter(ctx, &c.req, errNoAnswer)
	if err != nil {
		return driver.Grant{}, err
	}
	defer leave()
	c.others = others

	wanted, abandon := context.WithCancel(c.backend.life)
	defer abandon()
	var grant driver.Grant
	result := make(chan error, 1)
	c.acquiring.Go(func() {
		var err error
		grant, err = c.acquire(wanted)
		result <- err
	})

	var timeout <-chan time.Time
	if !c.req.Wait {
		timeout = time.After(tryTimeout)
	}
	select {
	case err := <-result:
		return grant, err
	case <-timeout:
	case <-ctx.Done():
	}
	return driver.Grant{}, c.reason()
}

// reason returns why the claim has not been granted: ErrBusy or ErrUnavailable.
func (c *claim) reason() error {
	c.mu.Lock()
	s, why := c.session, c.why
	if !c.wokeAt.IsZero() && time.Since(c.wokeAt) > overdueAfter {
		why = errNoAnswer
	}
	c.mu.Unlock()
	if s != nil {
		if err := s.outage(); err != nil {
			return err
		}
	}
	return why
}

func (c *claim) note(why error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.why, c.wokeAt = why, time.Time{}
	c.others.Note(why)
}

// acquire rides out passing faults until ctx ends.
func (c *claim) acquire(ctx context.Context) (driver.Grant, error) {
	for {
		grant, err := c.attempt(ctx)
		switch {
		case err == nil:
			return grant, c.hold(grant.Term)
		case errors.Is(err, errRequeue):
			c.node = nil
		case errors.Is(err, driver.ErrRevoked): // before it had heard of its turn
			c.node.remove()
			c.node = nil
		case errors.Is(err, driver.ErrBusy) && c.req.Wait && !errors.Is(err, driver.ErrTooManyWaiters):
			c.note(err)
		case errors.Is(err, driver.ErrBusy), errors.Is(err, driver.ErrConflict), errors.Is(err, driver.ErrClosed), errors.Is(err, errors.ErrUnsupported):
			return grant, err
		case isPermanent(err):
			return grant, fmt.Errorf("%w, at %s", unavailable(err), c.backend.cfg.Root)
		default:
			c.note(unavailable(err))
		}
		select {
		case <-time.After(retryAfter):
		case <-ctx.Done():
			return grant, c.reason()
		}
	}
}

// attempt joins the queue if the claim is not in it, and waits for its turn.
func (c *claim) attempt(ctx context.Context) (grant driver.Grant, err error) {
	if err := c.join(ctx); err != nil {
		return grant, err
	}
	n, own := c.node, parseEntry(c.node.name)
	for first := true; ; first = false {
		l := n.session.list(n.parent)
		if l.err != nil {
			return grant, l.err
		}
		ahead, present := l.queue.before(own)
		if !present {
			return grant, errRequeue
		}
		if err := ahead.refusal(&c.req); first && err != nil {
			return grant, err
		}
		blocking := ahead.blockers(own)
		if blocking == nil {
			return c.confirm()
		}
		if err := c.awaitChange(ctx, blocking); err != nil {
			return grant, err
		}
	}
}

func (c *claim) join(ctx context.Context) error {
	if c.node == nil || c.node.session.isOver() {
		s, err := c.backend.sessionFor(c.req.TTL)
		if err != nil {
			return err
		}
		c.node = &node{session: s, parent: c.backend.pathOf(c.req.Key), prefix: namePrefix(rand.Text(), &c.req), acl: c.backend.acl}
		c.mu.Lock()
		c.session = s
		c.mu.Unlock()
	}
	if err := c.node.session.awaitUp(ctx); err != nil {
		return err
	}
	if err := c.node.session.checkTTL(c.req.TTL); err != nil {
		return err
	}
	return c.node.ensure(&c.req)
}

func (c *claim) awaitChange(ctx context.Context, blocking queue) error {
	s, changed := c.node.session, make(signal, 1)
	c.note(driver.ErrBusy)
	for _, e := range blocking {
		path := c.node.parent + "/" + e.name
		defer s.watches.remove(path, changed)
		if err := s.watch(path, changed); err != nil {
			return err
		}
	}
	select {
	case <-changed:
		c.mu.Lock()
		defer c.mu.Unlock()
		c.wokeAt = time.Now()
		return nil
	case <-s.life.Done():
		return errSessionOver
	case <-ctx.Done():
		return driver.ErrBusy
	}
}

// confirm turns a claim's turn into a grant. The listing that showed it was
// only a read, so the term rests on the create or, if that is old, a renewal.
func (c *claim) confirm() (driver.Grant, error) {
	n, s := c.node, c.node.session
	if c.req.Recheck != nil {
		s.setRecheck(c.req.Recheck)
	}
	grant := driver.Grant{TokenDomain: "zookeeper", Term: n.term}
	err := s.call(n.parent, func(conn *zk.Conn) error {
		_, stat, _, err := conn.GetW(n.path()) // the watch brings news of a revocation
		switch {
		case errors.Is(err, zk.ErrNoNode):
			return errRequeue
		case err != nil:
			return err
		case stat.Version != unrevoked:
			return driver.ErrRevoked
		}
		grant.Token = stat.Czxid
		return nil
	})
	if err != nil || s.isFresh(grant.Term) {
		return grant, err
	}

	renewed := make(chan error, 1)
	s.renew(n.path(), func(term driver.Term, err error) {
		grant.Term = term
		renewed <- err
	})
	switch err := <-renewed; {
	case errors.Is(err, driver.ErrLost) && !errors.Is(err, driver.ErrRevoked):
		return grant, errRequeue
	case err == nil && !s.isFresh(grant.Term):
		return grant, errTooSlow
	default:
		return grant, err
	}
}
