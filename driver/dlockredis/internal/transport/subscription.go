package transport

import (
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
	active   atomic.Bool      // the server has confirmed it

	// missed counts the news that may have been for a claim with no mailbox yet.
	missed atomic.Uint64

	mu        sync.Mutex
	mailboxes map[string]*Mailbox // by claim id
}

// A Mailbox takes the messages for one claim id.
type Mailbox struct {
	id    string
	news  chan struct{}
	token atomic.Int64
}

// News returns a channel that receives when there may be news. That of a nil
// mailbox never does.
func (m *Mailbox) News() <-chan struct{} {
	if m == nil {
		return nil
	}
	return m.news
}

// Notify makes News ready.
func (m *Mailbox) Notify() {
	select {
	case m.news <- struct{}{}:
	default:
	}
}

// Token returns that of the grant which a message has announced, or 0.
func (m *Mailbox) Token() int64 { return m.token.Load() }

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

// Missed returns the count to pass to Register. Read it before sending the claim.
func (s *Subscription) Missed() uint64 { return s.missed.Load() }

// Register gives a queued claim its mailbox. The message of its grant can
// overtake the reply that says it is queued, and then finds no mailbox. So if any
// news has been missed since the claim was sent, the mailbox starts out notified.
func (s *Subscription) Register(id string, missed uint64) *Mailbox {
	box := &Mailbox{id: id, news: make(chan struct{}, 1)}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.mailboxes[id] = box
	if s.missed.Load() != missed {
		box.Notify()
	}
	return box
}

// Unregister ends the deliveries to box.
func (s *Subscription) Unregister(box *Mailbox) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.mailboxes, box.id)
}

func (s *Subscription) staySubscribed(log *slog.Logger) {
	var warning sync.Once
	for {
		err := s.listen()
		if s.active.Swap(false) {
			s.notifyAll()
		}
		pause := resubscribeAfter
		if isReply(err) && !isTemporaryReply(err.Error()) {
			pause = resubscribeAfterRefusal
			warning.Do(func() {
				log.Warn("dlock: Redis refused a subscription, so hand-over and revocation are slower; "+
					"allow this user +subscribe +publish +ping &"+protocol.OwnPrefix+"*", "cause", err)
			})
		}
		select {
		case <-time.After(Jitter(pause)):
		case <-s.backend.Life.Done():
			return
		}
	}
}

// Jitter returns a duration between a half and one and a half of d.
func Jitter(d time.Duration) time.Duration { return d/2 + rand.N(d) }

// listen delivers messages until the subscription fails.
func (s *Subscription) listen() error {
	ctx, hangUp := context.WithCancel(s.backend.Life)
	defer hangUp()
	sub := s.rdb.Subscribe(ctx, s.backend.Recorder.Channel())
	context.AfterFunc(ctx, func() { _ = sub.Close() }) // only this interrupts a read

	for pinged := false; ; {
		received, err := sub.ReceiveTimeout(ctx, pingAfter)
		var netErr net.Error
		pinged = !pinged && errors.As(err, &netErr) && netErr.Timeout() && s.Active()
		if pinged {
			err = s.ping(ctx, sub)
		}
		if err != nil {
			return err
		}
		switch received := received.(type) {
		case *redis.Subscription: // also after go-redis has reconnected by itself
			s.active.Store(true)
			s.notifyAll()
			s.recheck("")
		case *redis.Message:
			if key, isRevocation := protocol.ParseRevocation(received.Payload, s.backend.Prefix); isRevocation {
				s.recheck(key)
			} else if received.Payload != "" {
				s.deliver(protocol.ParseGrant(received.Payload))
			}
		}
	}
}

// ping asks for a sign of life. After a failover the subscription may be alive on
// the old primary, where no grant is published. So while anybody waits, the sign
// is an empty message, which takes the same way as a grant.
func (s *Subscription) ping(ctx context.Context, sub *redis.PubSub) error {
	s.mu.Lock()
	idle := len(s.mailboxes) == 0
	s.mu.Unlock()
	if idle {
		return sub.Ping(ctx)
	}
	go s.rdb.Publish(ctx, s.backend.Recorder.Channel(), "") // if that fails, so does the subscription
	return nil
}

// notifyAll has every waiter look for itself, since messages may have been missed.
func (s *Subscription) notifyAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.missed.Add(1)
	for _, box := range s.mailboxes {
		box.Notify()
	}
}

func (s *Subscription) deliver(id string, token int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	box := s.mailboxes[id]
	if box == nil {
		s.missed.Add(1)
		return
	}
	if token > 0 {
		box.token.Store(token)
	}
	box.Notify()
}
