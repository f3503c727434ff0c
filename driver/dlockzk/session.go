package dlockzk

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"sync"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/driverkit"
	"github.com/go-dlock/dlock/internal/crowd"
)

var (
	errNoAnswer    = fmt.Errorf("%w: ZooKeeper has not answered", driver.ErrUnavailable)
	errSessionOver = fmt.Errorf("%w: the ZooKeeper session has ended", driver.ErrUnavailable)
)

// A session is one ZooKeeper session, from start to end. Left alone, a zk.Conn
// would go on in a new one, where our nodes no longer exist.
type session struct {
	conn   *zk.Conn
	secure *tls.Config
	life   context.Context
	end    context.CancelFunc

	calls       chan struct{}
	callsByLock crowd.Limiter
	listings    listings
	watches     watches
	renewals    *driverkit.Batcher[renewal]

	mu           sync.Mutex
	credentials  []byte        // until a server has taken them
	socket       net.Conn      // the latest
	up           chan struct{} // closed while there is a connection to use
	isUp         bool
	giveUp       *time.Timer     // runs while there is none
	failure      error           // why there is none, if known
	mayBeTrusted map[string]bool // the servers whose certificates have not been refused
	disconnects  int
	stalls       int // handshakes in a row that went unanswered

	shortest, longest time.Duration // of the timeouts that servers have granted
	heard             time.Time     // the leader has heard of the session since

	recheck func(key string) // its client's; nil until a claim has had its turn
	holds   int
	closing bool
}

func openSession(servers []string, timeout time.Duration, cfg *Config) (*session, error) {
	s := &session{secure: cfg.TLS, up: make(chan struct{}), calls: make(chan struct{}, maxCalls), mayBeTrusted: make(map[string]bool)}
	for _, address := range zk.FormatServers(servers) {
		s.mayBeTrusted[address] = true
	}
	s.listings.next, s.watches.waiters = make(map[string]*listing), make(map[string]map[signal]struct{})
	s.callsByLock.Size = maxCalls
	s.life, s.end = context.WithCancel(context.Background())
	s.renewals = s.newRenewals()
	if cfg.Username != "" {
		s.credentials = []byte(cfg.Username + ":" + cfg.Password)
	}
	s.mu.Lock() // events wait until s is complete
	defer s.mu.Unlock()
	var err error
	s.conn, _, err = zk.Connect(servers, timeout,
		zk.WithDialer(s.dial), zk.WithHostProvider(new(hosts)), zk.WithEventCallback(s.handle), zk.WithLogger(log.New(io.Discard, "", 0)))
	if err != nil {
		s.end()
		return nil, fmt.Errorf("%w: %w", driver.ErrUnavailable, err)
	}
	s.giveUp = time.AfterFunc(max(timeout, tryTimeout), s.end)
	context.AfterFunc(s.life, s.conn.Close)
	go s.sendHeartbeats()
	return s, nil
}

func (s *session) isOver() bool { return s.life.Err() != nil }

// handle runs on the connection's goroutine, and must not block.
func (s *session) handle(event zk.Event) {
	switch {
	case event.Type != zk.EventSession:
		s.watches.fire(event.Path)
		if event.Type == zk.EventNodeDataChanged {
			s.announceRevocation(event.Path)
		}
	case event.State == zk.StateExpired:
		s.end()
	case event.State == zk.StateDisconnected:
		s.markDown()
	case event.State == zk.StateHasSession:
		s.connected()
	}
}

func (s *session) connected() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.credentials != nil {
		go s.authenticate(s.credentials, s.disconnects)
	} else {
		s.markUp()
	}
}

// markUp needs s.mu.
func (s *session) markUp() {
	if !s.isUp {
		s.isUp, s.failure = true, nil
		close(s.up)
		s.giveUp.Stop()
	}
}

// authenticate needs to succeed only once: zk.Conn repeats it on reconnecting.
// If the connection fails meanwhile, the next one tries again.
func (s *session) authenticate(credentials []byte, disconnects int) {
	err := s.conn.AddAuth("digest", credentials)
	s.mu.Lock()
	defer s.mu.Unlock()
	if isPermanent(err) {
		s.failure = err
		s.end()
	} else if err == nil && s.disconnects == disconnects {
		s.credentials = nil
		s.markUp()
	}
}

// markDown gives the session up if it stays down for its timeout. Every lease
// is over by then, and an ensemble that has lost its data would never say that
// the session has expired: it just hangs up.
func (s *session) markDown() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.disconnects++
	if s.isUp {
		s.isUp, s.up = false, make(chan struct{})
		s.giveUp.Reset(s.longest)
	}
}

func (s *session) awaitUp(ctx context.Context) error {
	s.mu.Lock()
	up := s.up
	s.mu.Unlock()
	select {
	case <-up:
	case <-s.life.Done():
	case <-ctx.Done():
	}
	if err := s.outage(); err != nil {
		return err
	}
	if ctx.Err() != nil {
		return errNoAnswer
	}
	return nil
}

// outage returns why the session cannot be used just now, if it cannot.
func (s *session) outage() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.failure != nil:
		return unavailable(s.failure)
	case s.isOver() && s.longest > 0:
		return errSessionOver
	case !s.isUp:
		return errNoAnswer
	}
	return nil
}

// negotiated takes note of the timeout that a server has granted.
func (s *session) negotiated(timeout time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stalls = 0
	if s.shortest == 0 || timeout < s.shortest {
		s.shortest = timeout
	}
	s.longest = max(s.longest, timeout)
}

func (s *session) checkTTL(ttl time.Duration) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if ttl < s.longest {
		return fmt.Errorf("%w: a TTL of %v is shorter than the servers' least session timeout of %v", errors.ErrUnsupported, ttl, s.longest)
	}
	return nil
}

// addHold keeps the session open for a granted claim, unless it is too late.
func (s *session) addHold() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closing {
		s.holds++
	}
	return !s.closing
}

func (s *session) dropHold() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.holds--
	if s.holds == 0 && s.closing {
		s.end()
	}
}

func (s *session) closeWhenIdle() {
	s.mu.Lock()
	s.closing = true
	idle, up := s.holds == 0, s.isUp
	s.mu.Unlock()
	if idle && up {
		s.conn.Close() // now, since the process may be about to exit
	}
	if idle {
		s.end()
	}
}
