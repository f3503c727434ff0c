package dlockzk

import (
	"net"
	"time"

	"github.com/go-dlock/dlock/driver"
)

// A commit shows that a session has not expired, but not when it will. The
// leader counts from when it last heard of the session, and a follower tells it
// only in answer to a ping, every half tick: at most a quarter of a timeout.
//
// So a session sends heartbeats, a twelfth of a timeout apart. A heartbeat is a sync,
// which goes to the leader and back by the same ordered link as pings. Once
// three more have been answered, the follower has answered a ping since the
// first, and any write that commits after that arrived behind the news.
const (
	heartbeatsPerTimeout = 12
	heartbeatsInTransit  = 3
)

// sendHeartbeats runs for the length of the session.
func (s *session) sendHeartbeats() {
	var sent [heartbeatsInTransit + 1]time.Time // of the latest heartbeats to be answered, oldest first
	for {
		if s.awaitUp(s.life) != nil && s.isOver() {
			return
		}
		timeout, _ := s.link()
		select {
		case <-time.After(timeout / heartbeatsPerTimeout):
		case <-s.life.Done():
			return
		}

		// zk.Conn would leave a silent server only after our leases had run out.
		_, socket := s.link()
		hangUp := time.AfterFunc(timeout/6, func() { _ = socket.Close() })
		now := time.Now()
		_, err := s.conn.Sync("/")
		hangUp.Stop()
		if err == nil {
			copy(sent[:], append(sent[1:], now))
			s.noteHeard(sent[0])
		}
	}
}

func (s *session) link() (timeout time.Duration, socket net.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.shortest, s.socket
}

// noteHeard records that the leader has heard of the session since at.
func (s *session) noteHeard(at time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if at.After(s.heard) {
		s.heard = at
	}
}

// nextTerm returns the term that a write will have earned if it is sent now and
// commits. While heartbeats keep coming, it is about two thirds of the timeout.
func (s *session) nextTerm() driver.Term {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	return driver.Term{Start: now, Length: min(s.shortest*2/3, s.heard.Add(s.shortest).Sub(now))}
}

// isFresh reports whether term leaves a holder time to renew it.
func (s *session) isFresh(term driver.Term) bool {
	timeout, _ := s.link()
	return time.Until(term.Start.Add(term.Length)) > timeout*4/9
}
