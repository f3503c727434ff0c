package dlockzk

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/go-dlock/dlock/driver"
)

const (
	// tryPatience is how long a claim that may not wait gives the servers.
	tryPatience = 3 * time.Second

	retryAfter = 50 * time.Millisecond
)

// lastSequence stops short of 2³¹, past which a lock's numbers would lose their order.
var lastSequence = 2_000_000_000

var errRequeue = errors.New("the claim's node has gone")

func (c *claim) Acquire(ctx context.Context) (driver.Grant, error) {
	wanted, abandon := context.WithCancel(c.backend.life)
	defer abandon()
	var grant driver.Grant
	result := make(chan error, 1)
	c.acquiring.Go(func() {
		var err error
		grant, err = c.contend(wanted)
		result <- err
	})

	var impatient <-chan time.Time
	if !c.req.Wait {
		impatient = time.After(tryPatience)
	}
	select {
	case err := <-result:
		return grant, err
	case <-impatient:
	case <-ctx.Done():
	}
	return driver.Grant{}, c.lastTruth()
}

func (c *claim) lastTruth() error {
	c.mu.Lock()
	s, why := c.session, c.why
	c.mu.Unlock()
	if s != nil {
		if err := s.trouble(); err != nil {
			return err
		}
	}
	return why
}

func (c *claim) note(why error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.why = why
}

// contend rides out passing faults until ctx ends.
func (c *claim) contend(ctx context.Context) (driver.Grant, error) {
	for {
		grant, err := c.attempt(ctx)
		switch {
		case err == nil:
			return grant, c.hold(grant.Term)
		case errors.Is(err, errRequeue):
			c.node = nil
		case errors.Is(err, driver.ErrBusy) && c.req.Wait:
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
			return grant, c.lastTruth()
		}
	}
}

// attempt joins the queue if the claim is not in it, and waits for its turn.
func (c *claim) attempt(ctx context.Context) (grant driver.Grant, err error) {
	if err := c.join(ctx); err != nil {
		return grant, err
	}
	n, own := c.node, parseEntry(c.node.name)
	if own.sequence > lastSequence {
		return grant, c.renumber()
	}
	for first := true; ; first = false {
		names, err := n.siblings()
		if err != nil {
			return grant, err
		}
		ahead, present := entriesBefore(own, names)
		blocking := blockers(own, ahead)
		switch {
		case !present:
			return grant, errRequeue
		case first && len(ahead) > 0 && ahead[0].limit != own.limit:
			return grant, driver.Conflict(ahead[0].limit)
		case blocking == nil:
			return c.confirm()
		case !c.req.Wait:
			return grant, driver.ErrBusy
		}
		c.note(driver.ErrBusy)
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
		c.node = &node{session: s, parent: c.backend.cfg.Root + "/" + escape(c.req.Key), prefix: namePrefix(rand.Text(), &c.req), acl: c.backend.acl}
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
	data, _ := json.Marshal(description{c.req.Identity, c.req.Labels, c.req.TTL.Milliseconds()}) // strings always encode
	return c.node.ensure(data)
}

// A description is a node's data, for operators.
type description struct {
	Identity string            `json:"identity"`
	Labels   map[string]string `json:"labels,omitempty"`
	TTL      int64             `json:"ttl_ms"`
}

// renumber stays out of a queue whose numbers are running out. Once it has
// drained, its node is deleted, and they start again.
func (c *claim) renumber() error {
	if _, err := c.node.remove(); err != nil {
		return err
	}
	if c.node.session.conn.Delete(c.node.parent, -1) != nil {
		return driver.ErrBusy
	}
	return errRequeue
}

func (c *claim) awaitChange(ctx context.Context, blocking []entry) error {
	s, changed := c.node.session, make(bell, 1)
	for _, e := range blocking {
		path := c.node.parent + "/" + e.name
		defer s.watches.remove(path, changed)
		if err := s.watches.add(s.conn, path, changed); err != nil {
			return err
		}
	}
	select {
	case <-changed:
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
	exists, stat, err := s.conn.Exists(n.path())
	if err != nil {
		return driver.Grant{}, err
	} else if !exists {
		return driver.Grant{}, errRequeue
	}
	grant := driver.Grant{Token: stat.Czxid, Term: driver.Term{Start: n.createdAt, Length: s.termLength()}}
	if time.Since(n.createdAt) < grant.Term.Length/3 {
		return grant, nil
	}

	renewed := make(chan error, 1)
	s.renew(n.path(), func(term driver.Term, err error) {
		grant.Term = term
		renewed <- err
	})
	if err = <-renewed; errors.Is(err, driver.ErrLost) {
		err = errRequeue
	}
	return grant, err
}
