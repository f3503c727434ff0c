package dlockzk

import (
	"errors"
	"path"
	"sync"

	"github.com/go-zookeeper/zk"
)

// watches shares one watch on a node among all who wait for it. A watch cannot
// be withdrawn, so those that give up would otherwise pile theirs up.
type watches struct {
	mu      sync.Mutex
	waiters map[string]map[signal]struct{} // for each path that has a watch
}

// A signal has room for one value, so that sending never blocks.
type signal chan struct{}

// watch sends on changed when node changes or goes, or already has.
func (s *session) watch(node string, changed signal) error {
	w := &s.watches
	w.mu.Lock()
	_, watched := w.waiters[node]
	if !watched {
		w.waiters[node] = make(map[signal]struct{})
	}
	w.waiters[node][changed] = struct{}{}
	w.mu.Unlock()
	if watched {
		return nil
	}

	err := s.call(path.Dir(node), func(conn *zk.Conn) error {
		_, _, _, err := conn.GetW(node) // ExistsW would leave a watch on a node that has gone
		return err
	})
	if err != nil {
		w.fire(node)
	}
	if errors.Is(err, zk.ErrNoNode) {
		return nil
	}
	return err
}

func (s *session) setRecheck(recheck func(key string)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.recheck = recheck
}

// announceRevocation may be about another's claim that a waiter of ours watches.
func (s *session) announceRevocation(node string) {
	s.mu.Lock()
	recheck := s.recheck
	s.mu.Unlock()
	if key, _ := unescape(path.Base(path.Dir(node))); recheck != nil {
		recheck(key)
	}
}

func (w *watches) remove(path string, changed signal) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.waiters[path], changed)
}

func (w *watches) fire(path string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for changed := range w.waiters[path] {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	delete(w.waiters, path)
}
