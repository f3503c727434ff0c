package monitor

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/cmd/dlock/internal/lockview"
)

const (
	// maxClaims is how many of a lock's holders, and of its waiters, are shown.
	maxClaims = 200

	// watchedFor is how long a lock counts as watched after it was last asked for.
	watchedFor = 5 * time.Second
)

// A Detail is one lock, as of a reading of its own.
type Detail struct {
	At   api.Time `json:"at"`
	Lock Row      `json:"lock"`
}

// closeups are the single locks that somebody is watching. They take turns at
// being read again, so that many cost the store what one does.
type closeups struct {
	mu     sync.Mutex
	byKey  map[string]*closeup
	turnAt time.Time
}

type closeup struct {
	askedAt, turnAt time.Time

	readAt api.Time // 0 until it has been read
	lock   *entry
	err    error
}

// Lock is fresher than a large store's snapshot, which is too old to act on.
func (s *Monitor) Lock(ctx context.Context, key string) (Detail, error) {
	c, isDue := s.closeups.ask(key)
	if isDue {
		at := api.Now()
		info, err := s.locks.Inspect(context.WithoutCancel(ctx), key) // others will get the same answer
		if info.Err != nil {
			err = nil // the view has it
		}
		lock := s.withDeadlocks(key, lockview.NewLock(info))
		s.closeups.mu.Lock()
		if at >= c.readAt {
			c.readAt, c.lock, c.err = at, lock, err
		}
		s.closeups.mu.Unlock()
	}
	s.closeups.mu.Lock()
	defer s.closeups.mu.Unlock()
	return Detail{c.readAt, c.lock.row(maxClaims, &s.revoked)}, c.err
}

func (cs *closeups) ask(key string) (c *closeup, isDue bool) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	now := time.Now()
	maps.DeleteFunc(cs.byKey, func(_ string, c *closeup) bool { return now.Sub(c.askedAt) > watchedFor })
	if c = cs.byKey[key]; c == nil {
		c = new(closeup)
		cs.byKey[key] = c
	}
	c.askedAt = now
	hasTurn := now.Sub(cs.turnAt) >= snapshotEvery
	for _, other := range cs.byKey {
		hasTurn = hasTurn && !other.turnAt.Before(c.turnAt)
	}
	if isDue = hasTurn || c.readAt == 0; isDue {
		cs.turnAt, c.turnAt = now, now
	}
	return c, isDue
}

// withDeadlocks marks the claims that the last snapshot found in a cycle, which no one lock shows.
func (s *Monitor) withDeadlocks(key string, lock lockview.Lock) *entry {
	if deadlocked := s.deadlocked.Load(); deadlocked != nil {
		for _, claims := range [][]lockview.Claim{lock.Holders, lock.Waiters} {
			for i := range claims {
				claims[i].Deadlocked = (*deadlocked)[claims[i].ID]
			}
		}
	}
	return newEntry(key, lock)
}
