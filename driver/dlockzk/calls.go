package dlockzk

import (
	"errors"
	"sync"

	"github.com/go-zookeeper/zk"
)

// maxCalls bounds the requests that claims have out on one session. Answers
// come in order, so a renewal or a heartbeat waits behind no more than these.
const maxCalls = 64

// call runs a request about the lock at path when there is room for it. Only
// maxCalls for one lock compete for that room, so a crowd holds up no other key.
func (s *session) call(path string, request func(*zk.Conn) error) error {
	return s.callsByLock.Do(path, func() error {
		s.calls <- struct{}{}
		defer func() { <-s.calls }()
		return request(s.conn)
	})
}

// listings lets the claims on a key share their readings of its queue, which
// would otherwise cost the square of their number.
type listings struct {
	mu   sync.Mutex
	next map[string]*listing // for each path with a listing out, the one to follow it, or nil
}

type listing struct {
	done   chan struct{}
	queue  queue
	joined uint32 // how many ever have, which is the next one's number
	err    error
}

// list returns the queue under path, as of some moment after the call.
func (s *session) list(path string) *listing {
	s.listings.mu.Lock()
	l, busy := s.listings.next[path]
	if l == nil {
		l = &listing{done: make(chan struct{})}
		s.listings.next[path] = l
	}
	s.listings.mu.Unlock()
	if !busy {
		go s.serveListings(path)
	}
	<-l.done
	return l
}

func (s *session) serveListings(path string) {
	for l := s.listings.take(path); l != nil; l = s.listings.take(path) {
		var names []string
		var stat *zk.Stat
		l.err = s.call(path, func(conn *zk.Conn) (err error) {
			names, stat, err = conn.Children(path)
			return err
		})
		if errors.Is(l.err, zk.ErrNoNode) {
			l.err = nil
		} else if l.err == nil {
			l.queue, l.joined = parseQueue(names), uint32(stat.Cversion+stat.NumChildren)/2 // Cversion counts deletions too
		}
		close(l.done)
	}
}

func (ls *listings) take(path string) *listing {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	l := ls.next[path]
	if l == nil {
		delete(ls.next, path)
	} else {
		ls.next[path] = nil
	}
	return l
}

// listAfresh is like list, but first has our server catch up with the leader.
func (s *session) listAfresh(path string) *listing {
	if err := s.sync(path); err != nil {
		return &listing{err: err}
	}
	return s.list(path)
}

func (s *session) sync(path string) error {
	return s.call(path, func(conn *zk.Conn) error {
		_, err := conn.Sync(path)
		return err
	})
}
