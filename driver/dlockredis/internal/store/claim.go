package store

import (
	"fmt"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/protocol"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/transport"
	"github.com/go-dlock/dlock/driver/driverkit"
)

// ErrGone is the loss of a claim that Redis does not have.
var ErrGone = fmt.Errorf("%w: Redis no longer holds it: it expired, or was deleted or evicted", driver.ErrLost)

// A Claim is a [driver.Claim]. A Redlock uses Try and Fence in place of Acquire.
type Claim struct {
	Life driverkit.Lifecycle

	store  *Store
	req    driver.Request
	keys   protocol.Keys
	record protocol.Record // changes only while Life is Absent
}

// NewClaim returns a claim for a request that has been checked.
func (s *Store) NewClaim(req driver.Request) *Claim {
	return &Claim{store: s, req: req, keys: s.keysOf(req.Key)}
}

func (c *Claim) newOp(verb protocol.Verb, done func(*transport.Op)) *transport.Op {
	return &transport.Op{Request: protocol.Request{Verb: verb, Keys: &c.keys, Record: c.record}, Logger: c.req.Logger, Done: done}
}

// Try asks once for the lock, under the given record. done must not block.
func (c *Claim) Try(record protocol.Record, done func(*transport.Op)) {
	c.record = record
	c.create(protocol.Try, done)
}

// Fence gives a claim that holds another token. done must not block.
func (c *Claim) Fence(token int64, done func(*transport.Op)) {
	o := c.newOp(protocol.Fence, done)
	o.Record = o.Record.WithToken(token)
	c.store.Router.Submit(o)
}

// create sends Acquire or Try.
func (c *Claim) create(verb protocol.Verb, done func(*transport.Op)) *transport.Op {
	o := c.newOp(verb, func(o *transport.Op) {
		var postponed []func(error)
		if o.Fault != nil {
			postponed = c.Life.CreateFailed(o.Fate())
		} else {
			postponed = c.Life.Created(stateAfter(o.Reply.Outcome), o.Resent)
		}
		done(o)
		for _, report := range postponed {
			c.Release(report)
		}
	})
	c.Life.Creating(o)
	c.store.Router.Submit(o)
	return o
}

func stateAfter(create protocol.Outcome) driverkit.State {
	switch create {
	case protocol.Granted:
		return driverkit.Held
	case protocol.Waiting:
		return driverkit.Queued
	case protocol.Gone: // an earlier copy was granted, and then revoked
		return driverkit.Abandoned
	default:
		return driverkit.Absent
	}
}

// Renew implements [driver.Claim].
func (c *Claim) Renew(report func(driver.Term, error)) {
	c.store.Router.Submit(c.newOp(protocol.Renew, func(o *transport.Op) {
		report(driver.Term{Start: o.Sent, Length: c.req.TTL}, renewalError(o))
	}))
}

// Reserve implements [driver.Reserver].
func (c *Claim) Reserve(report func(int64, error)) {
	c.store.Router.Submit(c.newOp(protocol.Reserve, func(o *transport.Op) { report(o.Reply.Token, renewalError(o)) }))
}

func renewalError(o *transport.Op) error {
	switch {
	case o.Fault != nil:
		return o.Fault.Err
	case o.Reply.Outcome == protocol.Gone:
		return ErrGone
	case o.Reply.Outcome == protocol.Revoked:
		return driver.ErrRevoked
	default:
		return nil
	}
}

// Release implements [driver.Claim].
func (c *Claim) Release(report func(error)) {
	if c.Life.Postpone(report) {
		return
	}
	removal, needed := c.Life.BeginRemoval()
	if !needed {
		report(nil)
		return
	}
	c.remove(removal, func(_ *transport.Op, err error) { report(err) })
}

// remove sends the op that takes the claim out of Redis. done gets the error for Release.
func (c *Claim) remove(removal driverkit.Removal, done func(*transport.Op, error)) *transport.Op {
	verb := protocol.Release
	if removal.Tombstone {
		verb = protocol.Tombstone
	}
	o := c.newOp(verb, func(o *transport.Op) {
		var err error
		if o.Fault != nil {
			c.Life.RemovalFailed(removal, o.Fate())
			err = o.Fault.Err
		} else if c.Life.Removed(removal, o.Reply.Outcome != protocol.Gone || o.Resent) {
			err = ErrGone
		}
		done(o, err)
	})
	c.store.Router.Submit(o)
	return o
}
