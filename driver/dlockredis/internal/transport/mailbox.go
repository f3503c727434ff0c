package transport

import "sync/atomic"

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

func (s *Subscription) hasWaiters() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.mailboxes) > 0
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
