// Package dlockzk keeps locks in ZooKeeper.
//
// A claim is an ephemeral sequential node under its lock's node, and its token
// is the id of the transaction that created it. Those are not comparable with
// the tokens of other backends.
//
// A session is not a lease: a server that is cut off still answers reads, and
// the client hears of an expiry only after it has reconnected. So a lease is
// valid for at most two thirds of the session's timeout, from the sending of a
// write that the ensemble has committed. A live session would also keep a lost
// claim for ever, so the backend deletes one that goes unrenewed for its TTL.
package dlockzk

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/internal/crowd"
	"github.com/go-dlock/dlock/internal/parallel"
)

// Config holds a Backend's settings. A zero field takes its default.
type Config struct {
	// Root is the node under which locks are kept, created if need be. The
	// default is "/dlock". Clients exclude each other only if they agree on it.
	Root string

	// SessionTimeout is the longest that a dead process blocks others, and
	// bounds the outage that a lease can survive. The default is 10 s. A lock
	// with a shorter TTL gets a session to match; if the servers allow none so
	// short, it is [errors.ErrUnsupported].
	SessionTimeout time.Duration

	// Username and Password are for digest authentication. The nodes that the
	// backend creates are then open to that user alone.
	Username, Password string

	// TLS, unless it is nil, encrypts the connections, which must then be to the
	// servers' secureClientPort. Each certificate is checked against its own host's
	// name, unless ServerName is set.
	TLS *tls.Config
}

// A Backend is a store of locks on one ensemble. It serves one client.
type Backend struct {
	servers []string
	cfg     Config
	acl     []zk.ACL
	crowds  crowd.Limiter

	life context.Context // ends on Close
	stop context.CancelFunc

	mu       sync.Mutex
	sessions map[time.Duration]*session // by the timeout asked for
}

// New returns a backend on servers, each a host:port, without any I/O. A nil cfg
// means the defaults.
func New(servers []string, cfg *Config) (*Backend, error) {
	b := &Backend{servers: slices.Clone(servers), cfg: *cmp.Or(cfg, &Config{}), acl: zk.WorldACL(zk.PermAll)}
	b.crowds.Size = maxQueued
	b.cfg.Root = cmp.Or(b.cfg.Root, "/dlock")
	b.cfg.SessionTimeout = cmp.Or(b.cfg.SessionTimeout, 10*time.Second)
	var problem string
	switch {
	case len(servers) == 0 || slices.Contains(servers, ""):
		problem = "a server's address is missing"
	case !isValidRoot(b.cfg.Root):
		problem = fmt.Sprintf("the root %q is not a path such as /locks/shop", b.cfg.Root)
	case b.cfg.SessionTimeout < 100*time.Millisecond || b.cfg.SessionTimeout > time.Hour:
		problem = fmt.Sprintf("a session timeout of %v is not from 100ms to 1h", b.cfg.SessionTimeout)
	case (b.cfg.Username == "") != (b.cfg.Password == ""):
		problem = "authentication needs both a user name and a password"
	}
	if problem != "" {
		return nil, fmt.Errorf("dlockzk: %w: %s", driver.ErrInvalid, problem)
	}
	if b.cfg.Username != "" {
		b.acl = zk.DigestACL(zk.PermAll, b.cfg.Username, b.cfg.Password)
	}
	b.life, b.stop = context.WithCancel(context.Background())
	b.sessions = make(map[time.Duration]*session)
	return b, nil
}

// Dial is like New, but returns once it has a session. If ctx or the session
// timeout ends first, the error is [driver.ErrUnavailable].
func Dial(ctx context.Context, servers []string, cfg *Config) (*Backend, error) {
	b, err := New(servers, cfg)
	if err != nil {
		return nil, err
	}
	s, err := b.sessionFor(b.cfg.SessionTimeout)
	if err == nil {
		err = s.awaitUp(ctx)
	}
	if err != nil {
		_ = b.Close() // it has no error
		return nil, fmt.Errorf("dlockzk: %w", err)
	}
	return b, nil
}

// sessionFor returns a session that asks for a timeout of at most ttl. Timeouts
// are rounded down, so that there are only ever a few.
func (b *Backend) sessionFor(ttl time.Duration) (*session, error) {
	timeout := b.cfg.SessionTimeout
	if ttl < timeout {
		timeout = cmp.Or(ttl.Truncate(time.Second), ttl.Truncate(100*time.Millisecond))
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.life.Err() != nil {
		return nil, driver.ErrClosed
	}
	if s := b.sessions[timeout]; s != nil && !s.isOver() {
		return s, nil
	}
	s, err := openSession(b.servers, timeout, &b.cfg)
	if err == nil {
		b.sessions[timeout] = s
	}
	return s, err
}

// Claim implements [driver.Backend].
func (b *Backend) Claim(req driver.Request) (driver.Claim, error) {
	if b.life.Err() != nil {
		return nil, driver.ErrClosed
	}
	return newClaim(b, req), nil
}

// Close ends the backend's sessions. That would free their locks while work
// may still be running, so a session that holds any lasts until they expire.
func (b *Backend) Close() error {
	var closing parallel.Group
	b.mu.Lock()
	b.stop()
	for _, s := range b.sessions {
		closing.Go(s.closeWhenIdle)
	}
	b.mu.Unlock()
	closing.Wait()
	return nil
}
