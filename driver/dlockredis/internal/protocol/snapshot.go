package protocol

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/driverkit"
)

// A Snapshot puts a lock together from the pages of its claims. Most locks take one, and are so seen at one moment.
type Snapshot struct {
	lock driver.LockInfo
	seen map[string]bool // the ids of the holders
}

// Add reports whether page had anything new. Holders that renew come again, and could do so for ever.
func (s *Snapshot) Add(page *driver.LockInfo) bool {
	if s.seen == nil {
		s.seen = make(map[string]bool)
	}
	known := len(s.seen)
	for _, holder := range page.Holders {
		if !s.seen[holder.ID] {
			s.seen[holder.ID], s.lock.Holders = true, append(s.lock.Holders, holder)
		}
	}
	s.lock.Waiters = append(s.lock.Waiters, page.Waiters...)
	return len(s.seen) > known || len(page.Waiters) > 0
}

// Lock returns the lock, without its key.
func (s *Snapshot) Lock() driver.LockInfo {
	slices.SortFunc(s.lock.Holders, func(a, b driver.ClaimInfo) int { return cmp.Compare(a.Token, b.Token) })
	s.lock.Waiters = slices.DeleteFunc(s.lock.Waiters, func(w driver.ClaimInfo) bool { return w.TimeLeft <= 0 || s.seen[w.ID] })
	return s.lock
}

// parsePage reads what follows the cursor in the reply of inspect in lua/operator.lua.
func parsePage(reply []any) *driver.LockInfo {
	if len(reply) < 4 {
		return nil
	}
	micros, _ := reply[0].(int64)
	millisLeft, _ := reply[1].(int64)
	lock, now := &driver.LockInfo{}, time.UnixMicro(micros)

	if value, isString := reply[2].(string); isString {
		cut := max(strings.LastIndexByte(value, ' '), 0)
		token, _ := strconv.ParseInt(strings.TrimSpace(value[cut:]), 10, 64)
		holder := Record(value[:cut]).holder(token, now)
		holder.TimeLeft = time.Duration(max(millisLeft, 0)) * time.Millisecond
		lock.Holders = append(lock.Holders, holder)
	}
	for _, m := range parseMembers(reply[2]) {
		holder := m.record.holder(m.idScore, now)
		holder.TimeLeft = max(0, time.UnixMilli(m.score).Sub(now))
		lock.Holders = append(lock.Holders, holder)
	}
	for _, m := range parseMembers(reply[3]) {
		waiter := m.record.describe(m.score, now)
		waiter.TimeLeft = time.UnixMilli(m.idScore).Sub(now)
		lock.Waiters = append(lock.Waiters, waiter)
	}
	return lock
}

// A memberPair is the two members that a sorted set has for one claim.
type memberPair struct {
	record  Record
	score   int64
	idScore int64 // without its sign; 0 if the id is missing
}

func parseMembers(reply any) (pairs []memberPair) {
	claims, _ := reply.([]any)
	for _, claim := range claims {
		if fields, _ := claim.([]any); len(fields) == 3 {
			record, _ := fields[0].(string)
			score, _ := strconv.ParseFloat(fmt.Sprint(fields[1]), 64) // on Dragonfly it is a number
			idScore, _ := strconv.ParseFloat(fmt.Sprint(fields[2]), 64)
			pairs = append(pairs, memberPair{Record(record), int64(score), int64(-idScore)})
		}
	}
	return pairs
}

var recordFields = regexp.MustCompile(`^` + RecordVersion + `(\w{32}) ([xscXSC]) (\d+) \d+ `)

// describe takes the claim's time from a token, since those follow the clock.
func (r Record) describe(token int64, now time.Time) driver.ClaimInfo {
	fields := recordFields.FindStringSubmatch(string(r))
	if fields == nil {
		return driver.ClaimInfo{Foreign: true}
	}
	metadata, letter := driverkit.DecodeMetadata([]byte(r[len(fields[0]):])), strings.ToLower(fields[2])
	limit, _ := strconv.Atoi(fields[3])
	since := time.UnixMicro(token)
	return driver.ClaimInfo{
		ID: fields[1], Identity: metadata.Identity, Labels: metadata.Labels, Nesting: metadata.Nesting, Ticket: metadata.Ticket,
		Mode: driver.Mode(slices.Index(modeLetters[:], letter[0])), Limit: limit, Revoked: letter != fields[2],
		Since: since, Age: max(0, now.Sub(since)),
	}
}

func (r Record) holder(token int64, now time.Time) driver.ClaimInfo {
	info := r.describe(token, now)
	if !info.Foreign {
		info.Token, info.Nesting = token, nil
	}
	return info
}
