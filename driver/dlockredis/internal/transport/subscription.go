package transport

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/protocol"
	"github.com/go-dlock/dlock/internal/rediscall"
)

const (
	// pingAfter is how long the subscription may be quiet before it is tested,
	// and then how long the answer may take. The check that go-redis has built in
	// does not wait for an answer, so it would miss a hung connection.
	pingAfter = 2 * time.Second

	resubscribeAfter        = 200 * time.Millisecond
	resubscribeAfterRefusal = 30 * time.Second
)

// A Subscription brings grants to a backend's waiters and revocations to its
// holders. Messages only save time: a claim that gets none learns the same when
// it next renews.
type Subscription struct {
	backend *Backend
	rdb     redis.UniversalClient

	starting sync.Once
	recheck  func(key string) // set on starting
	active   atomic.Bool      // a message has come through it

	// missed counts the news that may have been for a claim with no mailbox yet.
	missed atomic.Uint64

	mu        sync.Mutex
	mailboxes map[string]*Mailbox // by claim id
}

// NewSubscription does no I/O until [Subscription.Start].
func NewSubscription(backend *Backend, rdb redis.UniversalClient) *Subscription {
	return &Subscription{backend: backend, rdb: rdb, mailboxes: make(map[string]*Mailbox)}
}

// Start subscribes, on behalf of the client that made req, unless that has been done.
func (s *Subscription) Start(req *driver.Request) {
	s.starting.Do(func() {
		s.recheck = req.Recheck
		if s.recheck == nil {
			s.recheck = func(string) {}
		}
		go s.staySubscribed(req.Logger)
	})
}

// Active reports whether messages can be expected.
func (s *Subscription) Active() bool { return s.active.Load() }

func (s *Subscription) staySubscribed(log *slog.Logger) {
	var warning sync.Once
	for failures := 0; ; {
		err := rediscall.Safely(s.listen)
		if s.active.Swap(false) {
			failures = 0
			s.notifyAll()
		} else if rediscall.IsDropped(err) || errors.Is(err, errNotDelivered) {
			failures = s.countFailure(failures)
		}
		pause := resubscribeAfter
		if isRefusal(err) || IsAuthError(err) || errors.Is(err, rediscall.ErrPanic) || failures > 1 {
			pause = resubscribeAfterRefusal
			warning.Do(func() {
				log.Warn("dlock: Redis does not carry dlock's messages, so waiters poll, and revocation is slower; "+
					"if it has ACLs, allow this user +subscribe +publish +ping &"+protocol.OwnPrefix+"*", "cause", err)
			})
		}
		select {
		case <-time.After(Jitter(pause)):
		case <-s.backend.Life.Done():
			return
		}
	}
}

// countFailure counts a subscription that never worked, unless nothing else works either.
func (s *Subscription) countFailure(inARow int) int {
	if err := s.publishPing(s.backend.Life); err != nil && !isRefusal(err) {
		return 0
	}
	return inARow + 1
}

// Jitter returns a duration between a half and one and a half of d.
func Jitter(d time.Duration) time.Duration { return d/2 + rand.N(d) }

var errNotDelivered = errors.New("a message that a script published did not arrive")

// listen delivers messages until the subscription fails.
func (s *Subscription) listen() error {
	ctx, hangUp := context.WithCancelCause(s.backend.Life)
	defer hangUp(nil)
	sub := s.rdb.Subscribe(ctx, s.backend.Recorder.Channel())
	context.AfterFunc(ctx, func() { _ = sub.Close() }) // only this interrupts a read
	ping := func() {
		if err := s.publishPing(ctx); isRefusal(err) || errors.Is(err, rediscall.ErrPanic) {
			hangUp(err)
		}
	}

	for pinged := false; ; {
		received, err := sub.ReceiveTimeout(ctx, pingAfter)
		var netErr net.Error
		switch quiet := errors.As(err, &netErr) && netErr.Timeout(); {
		case quiet && pinged:
			return errNotDelivered
		case quiet && s.Active() && s.hasWaiters():
			// After a failover the subscription may be alive on the old primary,
			// where no grant is published. So the test takes the same way as a grant.
			s.backend.inBackground(ping)
		case quiet && s.Active():
			_ = sub.Ping(ctx) // if that fails, so does the next read
		case err != nil:
			return cmp.Or(context.Cause(ctx), err)
		}
		pinged = err != nil

		switch received := received.(type) {
		case *redis.Subscription: // also after go-redis has reconnected by itself
			pinged = true
			s.backend.inBackground(ping)
			s.notifyAll()
			s.recheck("")
		case *redis.Message:
			s.receive(received.Payload)
		}
	}
}

func (s *Subscription) receive(message string) {
	if key, isRevocation := protocol.ParseRevocation(message, s.backend.Prefix); isRevocation {
		s.recheck(key)
	} else if message != "" {
		s.deliver(protocol.ParseGrant(message))
	} else {
		s.active.Store(true)
	}
}

func (s *Subscription) publishPing(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, CallTimeout)
	defer cancel()
	return rediscall.Safely(func() error {
		return s.rdb.Eval(ctx, protocol.Ping, []string{protocol.ProbeName}, s.backend.Recorder.Channel()).Err()
	})
}
