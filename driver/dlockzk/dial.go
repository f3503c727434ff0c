package dlockzk

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"time"
)

var errUntrusted = errors.New("no server has a certificate that is trusted")

// connect makes a connection, under TLS unless secure is nil.
func connect(ctx context.Context, secure *tls.Config, address string) (net.Conn, error) {
	if secure == nil {
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	}
	return (&tls.Dialer{Config: secure}).DialContext(ctx, "tcp", address)
}

// dial connects to a server for as long as the session lasts.
func (s *session) dial(_, address string, timeout time.Duration) (net.Conn, error) {
	if s.secure != nil {
		timeout *= 3 // for the handshake
	}
	ctx, cancel := context.WithTimeout(s.life, timeout)
	defer cancel()
	conn, err := connect(ctx, s.secure, address)
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil {
		if !s.isOver() {
			s.failure = errors.New(err.Error()) // a timeout must not match the caller's
		}
		if errors.As(err, new(*tls.CertificateVerificationError)) && s.longest == 0 {
			delete(s.mayBeTrusted, address)
			if len(s.mayBeTrusted) == 0 {
				s.failure = fmt.Errorf("%w: %w", errUntrusted, err)
				s.end()
			}
		}
		return nil, err
	}

	// zk.Conn would wait on a frozen server for many times the session's timeout.
	hangUp, began := time.AfterFunc(time.Second<<min(s.stalls/2, 3), func() { _ = conn.Close() }), time.Now()
	s.socket, s.stalls = conn, s.stalls+1
	return &handshake{Conn: conn, granted: func(timeout time.Duration) {
		hangUp.Stop()
		if timeout > 0 { // 0 goes with an expired session
			s.negotiated(timeout)
			s.noteHeard(began) // a handshake is checked with the leader
		}
	}}, nil
}

// A handshake reads the session's timeout from the server's first reply as it
// passes. The server may change the one asked for, and zk.Conn does not tell.
type handshake struct {
	net.Conn
	granted func(time.Duration)
	head    [12]byte // the length, the protocol's version, and the timeout in ms
	filled  int
}

func (h *handshake) Read(p []byte) (int, error) {
	n, err := h.Conn.Read(p)
	if h.filled < len(h.head) {
		h.filled += copy(h.head[h.filled:], p[:n])
		if h.filled == len(h.head) {
			h.granted(time.Duration(binary.BigEndian.Uint32(h.head[8:])) * time.Millisecond)
		}
	}
	return n, err
}

// hosts offers each server in turn, by name. The default resolves names once,
// and so never finds a server that has moved.
type hosts struct {
	names       []string
	next, tried int
}

func (h *hosts) Init(names []string) error {
	h.names = names
	return nil
}

func (h *hosts) Len() int { return len(h.names) }

func (h *hosts) Next() (name string, allFailed bool) {
	name, allFailed = h.names[h.next], h.tried > 0 && h.tried%len(h.names) == 0
	h.next, h.tried = (h.next+1)%len(h.names), h.tried+1
	return name, allFailed
}

func (h *hosts) Connected() { h.tried = 0 }
