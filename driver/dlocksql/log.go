package dlocksql

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/driverkit"
	"github.com/go-dlock/dlock/internal/sqlcall"
)

// A lock's row has a log of entries, each ending in "|". It is the stored format:
//
//	dlock1 <time>                                     begins each append
//	clock <time>                                      the client's, before its joins
//	join <id> <mode> <limit> <TTL> <metadata> <most waiters, or -1>
//	renew <id>
//	reserve <id>                                      draws a token for a holder
//	leave <id> <life of its tombstone, or 0>
//	revoke <id>
//	use <id> <user> <for how long, or 0>               renews a ticket's claim
//	drop <id> <user>                                  leave, for a ticket's claim
//
// A client appends without having read, so it cannot lose a race, however far
// away it is. A snapshot replaces the entries that led to it:
//
//	token <the latest>
//	claim <id> <mode> <limit> <TTL> <metadata> <since> <expires> <token> <revoked>
//	used <id> <user> <until>                          follows its claim
//	tombstone <id> <expires>
const formatVersion = "dlock1"

func clockEntry(now time.Time) string { return fmt.Sprintf("clock %d|", now.UnixMicro()) }

func joinEntry(id string, req *driver.Request) string {
	metadata := driverkit.Metadata{Identity: req.Identity, Labels: req.Labels, Nesting: req.Nesting, Ticket: req.Ticket}.Encode()
	maxWaiters := 0
	if req.Wait {
		maxWaiters = cmp.Or(req.MaxWaiters, -1)
	}
	return fmt.Sprintf("join %s %d %d %d %s %d|", id, req.Mode, req.Limit, req.TTL.Microseconds(), base64.StdEncoding.EncodeToString(metadata), maxWaiters)
}

func renewEntry(id string) string { return "renew " + id + "|" }

func reserveEntry(id string) string { return "reserve " + id + "|" }

func revokeEntry(id string) string { return "revoke " + id + "|" }

func useEntry(t driver.Ticket) string {
	return fmt.Sprintf("use %s %s %d|", t.ID, t.User, t.UseFor.Microseconds())
}

func dropEntry(t driver.Ticket) string { return "drop " + t.ID + " " + t.User + "|" }

func tombstoneEntry(id string, expires int64) string {
	return fmt.Sprintf("tombstone %s %d|", id, expires)
}

func leaveEntry(id string, tombstone time.Duration) string {
	return fmt.Sprintf("leave %s %d|", id, tombstone.Microseconds())
}

func (l *lock) snapshot() string {
	text := fmt.Appendf(nil, "%s %d|token %d|", formatVersion, l.now, l.lastToken)
	for _, m := range l.claims {
		text = fmt.Appendf(text, "claim %s %d %d %d %s %d %d %d %t|", m.id, m.mode, m.limit, m.ttl, m.metadata, m.since, m.expires, m.token, m.revoked)
		if m.usedUntil > l.now {
			text = fmt.Appendf(text, "used %s %s %d|", m.id, m.user, m.usedUntil)
		}
	}
	for id, expires := range l.tombstones {
		text = append(text, tombstoneEntry(id, expires)...)
	}
	return string(text)
}

var fieldCounts = map[string]int{
	formatVersion: 2, "clock": 2, "join": 7, "renew": 2, "reserve": 2, "leave": 3, "revoke": 2, "use": 4, "drop": 3, "token": 2, "claim": 10, "used": 4, "tombstone": 3,
}

// replay returns the state that log leads to, and for each leave, drop and revoke in
// it, whether any copy of that entry found its claim.
func replay(log string) (_ *lock, found map[string]bool, _ error) {
	l, readable := newLock(), true
	found = make(map[string]bool)
	for entry := range strings.SplitAfterSeq(log, "|") {
		if entry == "" {
			break
		}
		text, isWhole := strings.CutSuffix(entry, "|")
		f := strings.Split(text, " ")
		if !isWhole || len(f) != fieldCounts[f[0]] {
			readable = false
			break
		}
		number := func(i int) int64 {
			n, err := strconv.ParseInt(f[i], 10, 64)
			readable = readable && err == nil
			return n
		}
		newMember := func() *member {
			return &member{id: f[1], mode: driver.Mode(number(2)), limit: int(number(3)), ttl: number(4), metadata: f[5]}
		}
		switch f[0] {
		case formatVersion:
			l.tick(number(1))
		case "clock":
			l.compareClocks(number(1))
		case "join":
			l.join(newMember(), int(number(6)))
		case "renew":
			l.renew(f[1])
		case "reserve":
			l.reserve(f[1])
		case "leave":
			found[entry] = l.leave(f[1], number(2)) || found[entry]
		case "revoke":
			found[entry] = l.revoke(f[1]) || found[entry]
		case "use":
			l.use(f[1], f[2], number(3))
		case "drop":
			found[entry] = l.drop(f[1], f[2]) || found[entry]
		case "used":
			if m := l.byID[f[1]]; m != nil {
				m.user, m.usedUntil = f[2], number(3)
			}
		case "token":
			l.lastToken = number(1)
		case "claim":
			m := newMember()
			m.since, m.expires, m.token, m.revoked = number(6), number(7), number(8), f[9] == "true"
			l.add(m)
		case "tombstone":
			l.bury(f[1], number(2))
		}
	}
	if !readable {
		return nil, nil, sqlcall.Unreadable("the lock's row")
	}
	return l, found, nil
}

func (m *member) describe(now int64) driver.ClaimInfo {
	stored, _ := base64.StdEncoding.DecodeString(m.metadata) // the claim is shown whatever is written on it
	metadata := driverkit.DecodeMetadata(stored)
	info := driver.ClaimInfo{
		ID: m.id, Identity: metadata.Identity, Labels: metadata.Labels, Mode: m.mode, Limit: m.limit, Token: m.token,
		Since: time.UnixMicro(m.since), Age: micros(max(now-m.since, 0)), TimeLeft: micros(m.expires - now), Revoked: m.revoked, Ticket: metadata.Ticket,
	}
	if m.token == 0 {
		info.Nesting = metadata.Nesting
	}
	return info
}

func micros(n int64) time.Duration { return time.Duration(n) * time.Microsecond }
