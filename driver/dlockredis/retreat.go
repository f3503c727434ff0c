package dlockredis

import (
	"errors"
	"sync"
	"time"

	"github.com/go-dlock/dlock/driver"
)

// A retreat is one release of a claim from every server of a Redlock.
//
// The lock is free once a majority is clear of it. Before saying so, a retreat
// gives the servers that held it their chance to say that they no longer did.
type retreat struct {
	*Redlock
	began time.Time

	mu       sync.Mutex
	report   func(error) // nil once it has been called
	awaited  [maxMembers]bool
	holders  int // the servers that were known to hold the claim
	released int // of the holders
	lost     int // of the holders
	clear    int
	failed   int
	cause    error
}

func (r *Redlock) retreat(parts []*claim, report func(error)) {
	if len(parts) == 0 {
		report(nil)
		return
	}
	t := &retreat{Redlock: r, began: time.Now(), report: report}
	for i, part := range parts {
		if t.awaited[i] = part.isOwned(); t.awaited[i] {
			t.holders++
		}
	}
	for i, part := range parts {
		r.members[i].release(part, t.began.Add(part.req.TTL), firstRetry, func(err error) { t.count(i, err) })
	}
}

func (t *retreat) count(member int, err error) {
	t.mu.Lock()
	switch {
	case errors.Is(err, driver.ErrLost):
		t.clear, t.lost = t.clear+1, t.lost+1
	case err != nil:
		t.failed, t.cause = t.failed+1, err
	case t.awaited[member]:
		t.clear, t.released = t.clear+1, t.released+1
	default:
		t.clear++
	}
	t.awaited[member] = false
	t.mu.Unlock()
	t.decide()
}

func (t *retreat) decide() {
	t.mu.Lock()
	report := t.report
	decided, err := t.outcome()
	if decided {
		t.report = nil
	}
	t.mu.Unlock()
	if decided && report != nil {
		report(err)
	}
}

// outcome arranges for another look if it only waits for holders. The caller holds t.mu.
func (t *retreat) outcome() (decided bool, err error) {
	switch {
	case t.released >= t.majority:
		return true, nil
	case t.holders >= t.majority && t.holders-t.lost < t.majority:
		return true, errNoMajority
	case t.failed > len(t.members)-t.majority:
		return true, t.cause
	case t.clear < t.majority:
		return false, nil
	}
	for i, m := range t.members {
		if patience := m.pulse.patience(t.began); t.awaited[i] && patience > 0 {
			time.AfterFunc(patience, t.decide)
			return false, nil
		}
	}
	return true, nil
}

// release does its own retries: the caller stops once a majority has confirmed.
func (m *member) release(part *claim, giveUp time.Time, backoff time.Duration, report func(error)) {
	m.releasing.Add(1)
	part.Release(func(err error) {
		m.releasing.Add(-1)
		if errors.Is(err, driver.ErrUnavailable) && time.Now().Before(giveUp) && m.life.Err() == nil {
			time.AfterFunc(backoff, func() { m.release(part, giveUp, min(2*backoff, lastRetry), report) })
			return
		}
		report(err)
	})
}
