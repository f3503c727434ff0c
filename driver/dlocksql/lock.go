package dlocksql

import (
	"math"
	"slices"

	"github.com/go-dlock/dlock/driver"
)

// maxLockBytes bounds the claims of one lock, since each change rewrites them all.
const maxLockBytes = 1 << 20

// clocksAgree is within how many µs a client's clock and the database's count as the same.
//
// Only its row remembers a key's tokens, and a new row starts from the clock. So a row
// goes only once both clocks have passed its last token, and where the database's is
// behind the client's, a token follows that. Neither alone can then make one fall,
// except that a step back shorter than this can, for as long as the step, after a release.
const clocksAgree = 1_000_000

// A lock is the state of one key. Every client gets the same one from the same
// log. Times are the database's, in Unix microseconds.
type lock struct {
	now       int64 // of the latest entry
	lastToken int64

	claims     []*member // the holders, and then the waiters, each in order
	holders    int
	byID       map[string]*member
	tombstones map[string]int64 // when each expires

	bytes      int   // about what the claims take in the log
	nextExpiry int64 // no claim expires before this
}

// A member is a claim as the store has it.
type member struct {
	id       string
	mode     driver.Mode
	limit    int
	ttl      int64
	metadata string // in base64

	since, expires int64
	token          int64 // 0 while it waits
	revoked        bool

	user      string // of its ticket
	usedUntil int64
}

func (m *member) bytes() int { return 100 + len(m.metadata) }

func newLock() *lock {
	return &lock{byID: make(map[string]*member), nextExpiry: math.MaxInt64}
}

func (l *lock) isIdle() bool { return len(l.claims)+len(l.tombstones) == 0 }

func (l *lock) isFull() bool { return l.bytes >= maxLockBytes }

// conflictsWith reports whether the key is in use with another limit.
func (l *lock) conflictsWith(limit int) bool { return len(l.claims) > 0 && l.claims[0].limit != limit }

// tick lets time pass.
func (l *lock) tick(now int64) {
	if now < l.now {
		l.stepBack(now)
	}
	l.now = now
	for id, expires := range l.tombstones {
		if expires <= l.now {
			delete(l.tombstones, id)
		}
	}
	if l.now >= l.nextExpiry {
		l.claims = slices.DeleteFunc(l.claims, func(m *member) bool {
			if m.expires <= l.now {
				l.forget(m)
			}
			return m.expires <= l.now
		})
		l.nextExpiry = l.firstExpiry()
		l.advance()
	}
}

// stepBack keeps the dead from blocking until the clock has caught up. No client counts on more than a TTL from now.
func (l *lock) stepBack(now int64) {
	for _, m := range l.claims {
		m.expires = min(m.expires, now+m.ttl)
		if m.usedUntil <= l.now {
			m.usedUntil = 0
		}
		m.usedUntil = min(m.usedUntil, m.expires)
	}
	for id := range l.tombstones {
		l.tombstones[id] -= l.now - now
	}
	l.nextExpiry = l.firstExpiry()
}

// compareClocks takes in the clock of a client that is about to join.
func (l *lock) compareClocks(clients int64) {
	if clients > l.now+clocksAgree {
		l.lastToken = max(l.lastToken, clients+clocksAgree)
	}
}

// join adds m, unless it is refused. A second copy of a join is a renewal.
func (l *lock) join(m *member, maxWaiters int) {
	_, hasLeft := l.tombstones[m.id]
	switch {
	case l.byID[m.id] != nil:
		l.renew(m.id)
	case hasLeft || l.isFull() || l.conflictsWith(m.limit):
	case maxWaiters < 0 || len(l.claims)-l.holders < maxWaiters || (l.holders == len(l.claims) && l.admits(m)):
		m.since, m.expires = l.now, l.now+m.ttl
		l.add(m)
		l.advance()
	}
}

func (l *lock) add(m *member) {
	l.claims, l.byID[m.id] = append(l.claims, m), m
	l.bytes, l.nextExpiry = l.bytes+m.bytes(), min(l.nextExpiry, m.expires)
	if m.token != 0 {
		l.holders++
	}
}

func (l *lock) renew(id string) {
	if m := l.byID[id]; m != nil && !m.revoked {
		m.expires = l.now + m.ttl
	}
}

func (l *lock) reserve(id string) {
	if m := l.byID[id]; m != nil && m.token != 0 {
		l.nextToken()
	}
}

func (l *lock) nextToken() int64 {
	l.lastToken = max(l.lastToken+1, l.now)
	return l.lastToken
}

// use renews a ticket's claim, and unless another is using it, has user do so for d.
func (l *lock) use(id, user string, d int64) {
	if m := l.byID[id]; m != nil && !m.revoked && !l.isUsedByAnother(m, user) {
		m.user, m.usedUntil = user, l.now+d
	}
	l.renew(id)
}

// drop is leave for a ticket's claim, and does nothing while another than user is using it.
func (l *lock) drop(id, user string) (found bool) {
	m := l.byID[id]
	return m != nil && !l.isUsedByAnother(m, user) && l.leave(id, 0)
}

func (l *lock) isUsedByAnother(m *member, user string) bool {
	return m.user != user && l.now < m.usedUntil
}

// leave reports whether the claim was there. A tombstone turns away a join that comes late.
func (l *lock) leave(id string, tombstone int64) (found bool) {
	if tombstone > 0 {
		l.bury(id, l.now+tombstone)
	}
	leaving := l.byID[id]
	if leaving == nil {
		return false
	}
	i := slices.Index(l.claims, leaving) // near the start, so that a crowd's leaving is soon replayed
	l.claims = slices.Delete(l.claims, i, i+1)
	l.forget(leaving)
	l.advance()
	return true
}

func (l *lock) bury(id string, until int64) {
	if l.tombstones == nil {
		l.tombstones = make(map[string]int64)
	}
	l.tombstones[id] = until
}

// revoke reports whether the claim is a holder.
func (l *lock) revoke(id string) (found bool) {
	m := l.byID[id]
	if m != nil && m.token != 0 {
		m.revoked = true
	}
	return m != nil && m.revoked
}

// forget is for a member that is being taken out of claims.
func (l *lock) forget(m *member) {
	delete(l.byID, m.id)
	l.bytes -= m.bytes()
	if m.token != 0 {
		l.holders--
	}
}

func (l *lock) firstExpiry() int64 {
	first := int64(math.MaxInt64)
	for _, m := range l.claims {
		first = min(first, m.expires)
	}
	return first
}

func (l *lock) admits(m *member) bool {
	switch {
	case l.holders == 0:
		return true
	case m.mode == driver.Counted:
		return l.holders < m.limit
	default:
		return m.mode == driver.Shared && l.claims[0].mode == driver.Shared
	}
}

// advance grants the key to as many waiters as fit. Each keeps its expiry, so
// its own last renewal bounds its term however late it hears.
func (l *lock) advance() {
	for l.holders < len(l.claims) && l.admits(l.claims[l.holders]) {
		l.claims[l.holders].token, l.claims[l.holders].since = l.nextToken(), l.now
		l.holders++
	}
}
