package monitor

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/internal/lockview"
	"github.com/go-dlock/dlock/internal/webapi"
)

// summaryLocks is how many locks a summary shows of each ranking.
const summaryLocks = 5

// A Snapshot is the store's locks as one listing found them. It never changes.
type Snapshot struct {
	totals  Totals
	history []Totals
	partial bool
	ranked  map[Order][]*entry
	graph   func() Graph
	earlier []Graph // the deadlocks of the last minute
	revoked *revocations
}

// An entry is a lock, with what it is ranked and found by.
type entry struct {
	lockview.Lock
	key        string // its exact bytes
	age        int64  // of the oldest holder, or -1 if that is unknown
	deadlocked bool
	words      string // in lower case
}

// Totals are the counts in one snapshot.
type Totals struct {
	At         webapi.Time `json:"at"`
	Locks      int         `json:"locks"`
	Waiters    int         `json:"waiters"`
	Contended  int         `json:"contended"`  // locks that have waiters
	Deadlocked int         `json:"deadlocked"` // locks
}

// An Order says which locks come first.
type Order string

// The orders. Ties go by the key.
const (
	ByAge     Order = "age"
	ByWaiters Order = "waiters"
	ByKey     Order = "key"
)

func newSnapshot(page dlock.Page, revoked *revocations) *Snapshot {
	s := &Snapshot{totals: Totals{At: webapi.Now(), Locks: len(page.Locks)}, partial: page.Next != "", revoked: revoked}
	byKey := make([]*entry, len(page.Locks))
	for i, lock := range lockview.NewPage(page).Locks {
		byKey[i] = newEntry(page.Locks[i].Key, lock)
		s.totals.Waiters += len(lock.Waiters)
		s.totals.Contended += min(len(lock.Waiters), 1)
		if byKey[i].deadlocked {
			s.totals.Deadlocked++
		}
	}
	byAge := slices.SortedFunc(slices.Values(byKey), func(a, b *entry) int {
		return cmp.Or(cmp.Compare(b.age, a.age), strings.Compare(a.key, b.key))
	})
	byWaiters := slices.SortedStableFunc(slices.Values(byKey), func(a, b *entry) int { return len(b.Waiters) - len(a.Waiters) })
	s.ranked = map[Order][]*entry{ByKey: byKey, ByAge: byAge, ByWaiters: byWaiters}
	s.graph = sync.OnceValue(func() Graph { return s.draw(chooseLocks(s.contended())) })
	return s
}

func (s *Snapshot) contended() []*entry { return s.ranked[ByWaiters][:s.totals.Contended] }

// deadlockedClaims returns their ids.
func (s *Snapshot) deadlockedClaims() map[string]bool {
	ids := make(map[string]bool)
	for _, e := range s.contended() {
		for _, claims := range [][]lockview.Claim{e.Holders, e.Waiters} {
			for i := range claims {
				if claims[i].Deadlocked {
					ids[claims[i].ID] = true
				}
			}
		}
	}
	return ids
}

func newEntry(key string, lock lockview.Lock) *entry {
	e, words := &entry{Lock: lock, key: key, age: -1}, []string{key}
	for _, holder := range lock.Holders {
		if holder.Age != nil {
			e.age = max(e.age, *holder.Age)
		}
		e.deadlocked = e.deadlocked || holder.Deadlocked
	}
	for _, claims := range [][]lockview.Claim{lock.Holders, lock.Waiters} {
		for i := range claims {
			words = append(words, claims[i].Identity)
			for name, value := range claims[i].Labels {
				words = append(words, name+"="+value)
			}
		}
	}
	e.words = strings.ToLower(strings.Join(words, "\n"))
	return e
}

// A Row is a lock with only its first claims.
type Row struct {
	lockview.Lock
	HolderCount int  `json:"holder_count"`
	WaiterCount int  `json:"waiter_count"`
	Deadlocked  bool `json:"deadlocked"`
}

func (e *entry) row(claims int, revoked *revocations) Row {
	row := Row{Lock: e.Lock, HolderCount: len(e.Holders), WaiterCount: len(e.Waiters), Deadlocked: e.deadlocked}
	row.Holders = append([]lockview.Claim{}, e.Holders[:min(claims, len(e.Holders))]...)
	row.Waiters = append([]lockview.Claim{}, e.Waiters[:min(claims, len(e.Waiters))]...)
	for i, holder := range row.Holders {
		row.Holders[i].Revoked = holder.Revoked || revoked.has(holder.ID)
	}
	return row
}

// A Summary is what an overview shows of the store.
type Summary struct {
	At      webapi.Time `json:"at"`
	Partial bool        `json:"partial"` // the store has more locks than a snapshot takes
	History []Totals    `json:"history"` // it ends with this snapshot's
	Oldest  []Row       `json:"oldest"`
	Busiest []Row       `json:"busiest"`
}

// Summary returns the totals, and the locks that lead each ranking.
func (s *Snapshot) Summary() Summary {
	return Summary{
		At: s.totals.At, Partial: s.partial, History: s.history,
		Oldest:  s.Search(Search{Order: ByAge, Limit: summaryLocks}).Locks,
		Busiest: s.Search(Search{Order: ByWaiters, Limit: min(summaryLocks, s.totals.Contended)}).Locks,
	}
}

// A Search selects the locks that have Text in their key, or in a holder's or a waiter's
// identity or labels, in any case.
type Search struct {
	Text          string
	Order         Order
	Offset, Limit int
}

// Matches are part of what a search has found.
type Matches struct {
	At    webapi.Time `json:"at"`
	Total int         `json:"total"`
	Locks []Row       `json:"locks"`
}

// Search gives each lock only its first holder and waiter.
func (s *Snapshot) Search(q Search) Matches {
	found, text := Matches{At: s.totals.At, Locks: []Row{}}, strings.ToLower(q.Text)
	for _, e := range s.ranked[q.Order] {
		if !strings.Contains(e.words, text) {
			continue
		}
		found.Total++
		if found.Total > q.Offset && len(found.Locks) < q.Limit {
			found.Locks = append(found.Locks, e.row(1, s.revoked))
		}
	}
	return found
}
