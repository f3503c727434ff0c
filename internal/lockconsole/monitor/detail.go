package monitor

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/go-dlock/dlock/internal/lockview"
	"github.com/go-dlock/dlock/internal/webapi"
)

const (
	// maxClaims is how many of a lock's holders, and of its waiters, are shown.
	maxClaims = 200

	// watchedFor is how long a lock counts as watched after it was last asked for.
	watchedFor = 5 * time.Second
)

// A Detail is one lock, as of a reading of its own.
type Detail struct {
	At   webapi.Time `json:"at"`
	Lock Row         `json:"lock"`
}

// A watchList has the locks whose details somebody has open. They take turns at
// being read again, so that many put no more load on the store than one.
type watchList struct {
	mu     sync.Mutex
	byKey  map[string]*watchedLock
	turnAt time.Time
}

type watchedLock struct {
	askedAt, turnAt time.Time

	readAt webapi.Time // 0 until it has been read
	lock   *entry
	err    error
}

// Lock reads one lock by itself, since a large store's snapshot is too old to act on.
func (m *Monitor) Lock(ctx context.Context, key string) (Detail, error) {
	w, isDue := m.watched.ask(key)
	if isDue {
		at := webapi.Now()
		info, err := m.locks.Inspect(context.WithoutCancel(ctx), key) // other viewers share the result, so this one must not cancel it
		if info.Err != nil {
			err = nil // it is shown in the lock's Error
		}
		lock := m.withDeadlocks(key, lockview.NewLock(info))
		m.watched.mu.Lock()
		if at >= w.readAt {
			w.readAt, w.lock, w.err = at, lock, err
		}
		m.watched.mu.Unlock()
	}
	m.watched.mu.Lock()
	defer m.watched.mu.Unlock()
	return Detail{w.readAt, w.lock.row(maxClaims, &m.revoked)}, w.err
}

// ask notes that key is being watched, and reports whether the caller should read it now.
func (l *watchList) ask(key string) (w *watchedLock, isDue bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	maps.DeleteFunc(l.byKey, func(_ string, w *watchedLock) bool { return now.Sub(w.askedAt) > watchedFor })
	w = l.byKey[key]
	if w == nil {
		w = new(watchedLock)
		l.byKey[key] = w
	}
	w.askedAt = now
	hasTurn := now.Sub(l.turnAt) >= snapshotEvery
	for _, other := range l.byKey {
		hasTurn = hasTurn && !other.turnAt.Before(w.turnAt)
	}
	isDue = hasTurn || w.readAt == 0
	if isDue {
		l.turnAt, w.turnAt = now, now
	}
	return w, isDue
}

// withDeadlocks marks the claims that the last snapshot found in a cycle, which reading one lock cannot find.
func (m *Monitor) withDeadlocks(key string, lock lockview.Lock) *entry {
	if deadlocked := m.deadlocked.Load(); deadlocked != nil {
		for _, claims := range [][]lockview.Claim{lock.Holders, lock.Waiters} {
			for i := range claims {
				claims[i].Deadlocked = (*deadlocked)[claims[i].ID]
			}
		}
	}
	return newEntry(key, lock)
}
