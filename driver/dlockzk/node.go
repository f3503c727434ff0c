package dlockzk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/driverkit"
)

// renumberAt stops well short of 2³¹, past which a lock's numbers would lose their order.
var renumberAt uint32 = 1_000_000_000

// A node is a claim's place in the queue, in one session. One goroutine at a
// time may call its methods.
type node struct {
	session *session
	parent  string // the lock's path
	prefix  string // of its name, with an id that no other has
	acl     []zk.ACL

	life driverkit.Lifecycle
	name string      // empty until it is known to exist
	term driver.Term // that the create has earned
}

func (n *node) path() string { return n.parent + "/" + n.name }

// maxLostRaces is how often a claim that may not wait yields to others that join
// at the same moment. Those for a semaphore may be many, and all fit.
const maxLostRaces = 8

// ensure creates the node, unless it exists. It first sees whether req would be
// refused: for as long as a refused claim's node is there, it refuses others, even
// after the holder has gone. So one that may not wait joins only the queue that it saw.
func (n *node) ensure(req *driver.Request) error {
	if err := n.recover(); err != nil || n.name != "" {
		return err
	}
	for lostRaces := 0; ; lostRaces++ {
		l := n.session.list(n.parent)
		if l.queue.refusal(req) != nil || lostRaces > 0 {
			l = n.session.listAfresh(n.parent)
		}
		if err := cmp.Or(l.err, l.queue.refusal(req)); err != nil {
			return err
		}
		if l.joined >= renumberAt {
			if err := n.renumber(l.queue); err != nil {
				return err
			}
			l = &listing{}
		}
		onlyNext := !req.Wait && req.Mode != driver.Shared && lostRaces < maxLostRaces
		if err := n.session.call(n.parent, func(*zk.Conn) error { return n.create(req, l, onlyNext) }); !isLostRace(err) {
			return err
		}
	}
}

// isLostRace reports whether a create has failed because the lock is no longer as it was listed.
func isLostRace(err error) bool {
	return errors.Is(err, zk.ErrNoNode) || errors.Is(err, zk.ErrNodeExists)
}

// renumber stays out of a queue whose numbers are running out. Once it has
// drained, its node is deleted, and they start again.
func (n *node) renumber(q queue) error {
	if len(q) > 0 {
		return driver.ErrBusy
	}
	if err := n.delete(n.parent); !errors.Is(err, zk.ErrNoNode) {
		return err
	}
	return nil
}

// create joins the queue that l saw. With onlyNext it does so in a transaction that
// looks for the node under the next number, and so fails if another has joined first.
func (n *node) create(req *driver.Request, l *listing, onlyNext bool) (err error) {
	n.term = n.session.nextTerm()
	own := &zk.CreateRequest{Path: n.parent + "/" + n.prefix, Data: describe(req), Acl: n.acl, Flags: zk.FlagEphemeralSequential}
	created := fmt.Sprintf("%s%010d", own.Path, l.joined)
	switch {
	case l.queue == nil:
		err = n.createWithParent(own)
	case onlyNext:
		_, err = n.session.conn.Multi(own, &zk.CheckVersionRequest{Path: created, Version: anyVersion})
	default:
		created, err = n.session.conn.Create(own.Path, own.Data, own.Flags, own.Acl)
	}
	if err == nil {
		n.name = path.Base(created)
		n.life.Created(driverkit.Queued, false)
	} else if !isLostRace(err) && !isPermanent(err) {
		// A session's requests run in order, so this one cannot follow our next.
		n.life.CreateFailed(driverkit.MayHaveRun)
	}
	return err
}

// createWithParent uses one transaction, because by default ZooKeeper sweeps only containers that have had a child.
func (n *node) createWithParent(own *zk.CreateRequest) error {
	_, err := n.session.conn.Multi(&zk.CreateRequest{Path: n.parent, Acl: n.acl, Flags: zk.FlagContainer}, own)
	switch {
	case errors.Is(err, zk.ErrAPIError): // the client cannot decode a container's result, which only a commit has
		return nil
	case errors.Is(err, zk.ErrNoNode):
		return cmp.Or(n.createAncestor(path.Dir(n.parent)), err)
	default:
		return err
	}
}

func (n *node) createAncestor(at string) error {
	_, err := n.session.conn.Create(at, nil, zk.FlagPersistent, n.acl)
	if errors.Is(err, zk.ErrNoNode) {
		if err := n.createAncestor(path.Dir(at)); err != nil {
			return err
		}
		_, err = n.session.conn.Create(at, nil, zk.FlagPersistent, n.acl)
	}
	if errors.Is(err, zk.ErrNodeExists) {
		return nil
	}
	return err
}

// recover finds out whether a create whose reply was lost has succeeded. An
// orphan would block others for as long as the session lives.
func (n *node) recover() error {
	if n.life.State() != driverkit.Uncertain {
		return nil
	}
	l := n.session.listAfresh(n.parent) // we may now be on a server that lags
	if l.err != nil {
		return l.err
	}
	found := driverkit.Absent
	if i := slices.IndexFunc(l.queue, func(e entry) bool { return strings.HasPrefix(e.name, n.prefix) }); i >= 0 {
		n.name, found = l.queue[i].name, driverkit.Queued
	}
	n.life.Created(found, false)
	return nil
}

// remove deletes the node. It does not give up while the session lives, since
// until then nothing else would. lost means that it held, and had already gone.
func (n *node) remove() (lost bool) {
	for n.life.State() != driverkit.Absent && !n.session.isOver() {
		if lost, err := n.tryRemove(); err == nil {
			return lost
		}
		time.Sleep(retryAfter)
	}
	return n.life.State() == driverkit.Held // it went with its session
}

func (n *node) tryRemove() (lost bool, _ error) {
	if err := n.session.awaitUp(context.Background()); err != nil {
		return false, err
	}
	if err := n.recover(); err != nil {
		return false, err
	}
	removal, needed := n.life.BeginRemoval()
	if !needed {
		return false, nil
	}
	err := n.delete(n.path())
	if err != nil && !errors.Is(err, zk.ErrNoNode) {
		n.life.RemovalFailed(removal, driverkit.MayHaveRun)
		return false, err
	}
	return n.life.Removed(removal, err == nil), nil
}

func (n *node) delete(path string) error {
	return n.session.call(n.parent, func(conn *zk.Conn) error { return conn.Delete(path, anyVersion) })
}

// isPermanent reports whether err will last until an operator acts.
func isPermanent(err error) bool {
	permanent := []error{errUntrusted, zk.ErrNoAuth, zk.ErrAuthFailed, zk.ErrInvalidACL, zk.ErrNoChildrenForEphemerals, zk.ErrBadArguments, zk.ErrInvalidPath}
	return slices.ContainsFunc(permanent, func(target error) bool { return errors.Is(err, target) })
}
