package dlockzk

import (
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"
)

// A node is a claim's place in the queue, in one session. One goroutine at a
// time may call its methods.
type node struct {
	session *session
	parent  string // the lock's path
	prefix  string // of its name, with an id that no other has
	acl     []zk.ACL

	name      string    // empty until it is known to exist
	uncertain bool      // a create may have succeeded unheard
	createdAt time.Time // before the first create was sent
}

func (n *node) path() string { return n.parent + "/" + n.name }

// ensure creates the node, unless it exists.
func (n *node) ensure(data []byte) error {
	if err := n.recover(); err != nil || n.name != "" {
		return err
	}
	for {
		n.createdAt, n.uncertain = time.Now(), true
		created, err := n.session.conn.Create(n.parent+"/"+n.prefix, data, zk.FlagEphemeralSequential, n.acl)
		if err == nil {
			n.name, n.uncertain = path.Base(created), false
			return nil
		}
		if n.uncertain = !errors.Is(err, zk.ErrNoNode) && !isPermanent(err); !errors.Is(err, zk.ErrNoNode) {
			return err
		}
		// The server sweeps a container away once it is empty, perhaps before we try again.
		if err := n.createAncestor(n.parent); err != nil {
			return err
		}
	}
}

func (n *node) createAncestor(at string) (err error) {
	create, flags := n.session.conn.Create, int32(zk.FlagPersistent)
	if at == n.parent {
		create, flags = n.session.conn.CreateContainer, zk.FlagContainer
	}
	if _, err = create(at, nil, flags, n.acl); errors.Is(err, zk.ErrNoNode) {
		if err = n.createAncestor(path.Dir(at)); err == nil {
			_, err = create(at, nil, flags, n.acl)
		}
	}
	if errors.Is(err, zk.ErrNodeExists) {
		return nil
	}
	return err
}

// recover finds out whether a create whose reply was lost has succeeded. An
// orphan would block others for as long as the session lives.
func (n *node) recover() error {
	if !n.uncertain {
		return nil
	}
	if _, err := n.session.conn.Sync(n.parent); err != nil { // we may now be on a server that lags
		return err
	}
	names, err := n.siblings()
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(names, func(name string) bool { return strings.HasPrefix(name, n.prefix) }); i >= 0 {
		n.name = names[i]
	}
	n.uncertain = false
	return nil
}

// siblings returns the names in the queue, its own among them.
func (n *node) siblings() ([]string, error) {
	names, _, err := n.session.conn.Children(n.parent)
	if errors.Is(err, zk.ErrNoNode) {
		return nil, nil
	}
	return names, err
}

func (n *node) mayExist() bool { return (n.name != "" || n.uncertain) && !n.session.isOver() }

// remove reports whether there was a node to delete.
func (n *node) remove() (found bool, err error) {
	if err := n.recover(); err != nil || n.name == "" {
		return false, err
	}
	switch err := n.session.conn.Delete(n.path(), -1); {
	case err == nil || errors.Is(err, zk.ErrNoNode):
		n.name = ""
		return err == nil, nil
	default:
		return false, err
	}
}

// isPermanent reports whether err will last until an operator acts.
func isPermanent(err error) bool {
	permanent := []error{zk.ErrNoAuth, zk.ErrAuthFailed, zk.ErrInvalidACL, zk.ErrNoChildrenForEphemerals, zk.ErrBadArguments, zk.ErrInvalidPath}
	return slices.ContainsFunc(permanent, func(target error) bool { return errors.Is(err, target) })
}
