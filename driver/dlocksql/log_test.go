package dlocksql

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/internal/testenv"
)

// The tests on real databases are in integration/sqlstore.

func mustReplay(t *testing.T, log string) *lock {
	t.Helper()
	l, _, err := replay(log)
	testenv.OK(t, err)
	return l
}

func randomEntry(random *rand.Rand, now *int64) string {
	id := fmt.Sprint("id", random.IntN(8))
	switch random.IntN(9) {
	case 8:
		return useEntry(driver.Ticket{ID: id, User: fmt.Sprint("user", random.IntN(2)), UseFor: micros(random.Int64N(10))})
	case 0, 1, 2:
		req := driver.Request{Mode: driver.Mode(random.IntN(3)), TTL: micros(1 + random.Int64N(60)), Wait: random.IntN(4) > 0}
		if req.Mode == driver.Counted {
			req.Limit = 2
		}
		return joinEntry(id, &req)
	case 3:
		return renewEntry(id)
	case 4:
		return leaveEntry(id, micros(random.Int64N(2)*20))
	case 5:
		return revokeEntry(id)
	default:
		*now += random.Int64N(14) - 3 // the clock may step back
		return fmt.Sprintf("%s %d|", formatVersion, *now)
	}
}

// Clients that replay from different snapshots must agree, or each would see another holder.
func TestSnapshotLeadsWhereItsLogDoes(t *testing.T) {
	summary := func(l *lock) string {
		tombstones := fmt.Sprint(l.tombstones) // in order, unlike a snapshot's
		l.tombstones = nil
		return fmt.Sprint(l.snapshot(), tombstones, l.holders, l.bytes)
	}
	for seed := range uint64(100) {
		random, now := rand.New(rand.NewPCG(seed, 0)), int64(1000)
		whole := formatVersion + " 1000|"
		compacted := whole
		for range 60 {
			entry := randomEntry(random, &now)
			whole, compacted = whole+entry, compacted+entry
			if random.IntN(5) == 0 {
				compacted = mustReplay(t, compacted).snapshot()
			}
			testenv.Equal(t, fmt.Sprint("the lock on seed ", seed), summary(mustReplay(t, compacted)), summary(mustReplay(t, whole)))
		}
	}
}

func TestFullLockRefusesNewClaimsButServesItsOwn(t *testing.T) {
	var log strings.Builder
	req := &driver.Request{TTL: time.Hour, Wait: true, Labels: map[string]string{"note": strings.Repeat("x", 4000)}}
	for i := range 300 {
		log.WriteString(joinEntry(fmt.Sprint(i), req))
	}
	full := mustReplay(t, log.String())
	testenv.Equal(t, "it is full, and has not grown past that", full.isFull() && len(full.snapshot()) < maxLockBytes+6000, true)
	testenv.Equal(t, "the next holder", mustReplay(t, log.String()+leaveEntry("0", 0)).byID["1"].token > 0, true)
}

func TestLogThatIsCutShortOrUnknownIsRefused(t *testing.T) {
	for _, log := range []string{"dlock1 1", "dlock1 x|", "dlock1 1|renew|", "dlock1 1|pass a|", "|"} {
		_, _, err := replay(log)
		testenv.Equal(t, "refused "+log, err != nil, true)
	}
}
