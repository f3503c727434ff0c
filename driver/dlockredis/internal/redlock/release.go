package redlock

import (
	"errors"
	"sync"
	"time"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/protocol"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/store"
	"github.com/go-dlock/dlock/driver/driverkit"
)

// A release removes one claim from every server of a Redlock.
//
// The lock is free once a majority is clear of it. Before saying so, a release
// gives the servers that held it their chance to say that they no longer did.
type release struct {
	*Redlock
	began time.Time

	mu       sync.Mutex
	report   func(error) // nil once it has been called
	awaited  [protocol.MaxMembers]bool
	holders  int // the servers that were known to hold the claim
	released int // of the holders
	lost     int // of the holders
	clear    int
	failed   int
	cause    error
}

func (c *claim) Release(report func(error)) {
	if len(c.parts) == 0 {
		report(nil)
		return
	}
	r := &release{Redlock: c.redlock, began: time.Now(), report: report}
	for i, part := range c.parts {
		if part.Life.State() == driverkit.Held {
			r.awaited[i] = true
			r.holders++
		}
	}
	for i, part := range c.parts {
		r.Members[i].release(part, r.began.Add(c.req.TTL), 1, func(err error) { r.count(i, err) })
	}
}

func (r *release) count(member int, err error) {
	r.mu.Lock()
	switch {
	case errors.Is(err, driver.ErrLost):
		r.clear, r.lost = r.clear+1, r.lost+1
	case err != nil:
		r.failed, r.cause = r.failed+1, err
	case r.awaited[member]:
		r.clear, r.released = r.clear+1, r.released+1
	default:
		r.clear++
	}
	r.awaited[member] = false
	r.mu.Unlock()
	r.decide()
}

func (r *release) decide() {
	r.mu.Lock()
	report := r.report
	decided, err := r.outcome()
	if decided {
		r.report = nil
	}
	r.mu.Unlock()
	if decided && report != nil {
		report(err)
	}
}

// outcome arranges for another look if it only waits for holders. The caller holds r.mu.
func (r *release) outcome() (decided bool, err error) {
	switch {
	case r.released >= r.Majority:
		return true, nil
	case r.holders >= r.Majority && r.holders-r.lost < r.Majority:
		return true, ErrNoMajority
	case r.failed > len(r.Members)-r.Majority:
		return true, r.cause
	case r.clear < r.Majority:
		return false, nil
	}
	for i, m := range r.Members {
		if wait := m.timeToAnswer(r.began); r.awaited[i] && wait > 0 {
			time.AfterFunc(wait, r.decide)
			return false, nil
		}
	}
	return true, nil
}

// release does its own retries: the caller stops once a majority has confirmed.
func (m *Member) release(part *store.Claim, giveUp time.Time, attempt int, report func(error)) {
	m.releasing.Add(1)
	part.Release(func(err error) {
		m.releasing.Add(-1)
		if errors.Is(err, driver.ErrUnavailable) && time.Now().Before(giveUp) && m.Backend.Life.Err() == nil {
			time.AfterFunc(store.RetryPause(attempt), func() { m.release(part, giveUp, attempt+1, report) })
			return
		}
		report(err)
	})
}
