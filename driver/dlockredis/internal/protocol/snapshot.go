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

// parseSnapshot reads the reply of inspect in lua/operator.lua.
func parseSnapshot(reply []any) *driver.LockInfo {
	micros, _ := reply[1].(int64)
	millisLeft, _ := reply[2].(int64)
	lock, now := &driver.LockInfo{}, time.UnixMicro(micros)

	if value, isString := reply[3].(string); isString {
		cut := max(strings.LastIndexByte(value, ' '), 0)
		token, _ := strconv.ParseInt(strings.TrimSpace(value[cut:]), 10, 64)
		holder := Record(value[:cut]).holder(token, now)
		holder.TimeLeft = time.Duration(max(millisLeft, 0)) * time.Millisecond
		lock.Holders = append(lock.Holders, holder)
	}
	for _, m := range pairMembers(reply[3]) {
		holder := m.record.holder(m.idScore, now)
		holder.TimeLeft = max(0, time.UnixMilli(m.score).Sub(now))
		lock.Holders = append(lock.Holders, holder)
	}
	slices.SortFunc(lock.Holders, func(a, b driver.ClaimInfo) int { return cmp.Compare(a.Token, b.Token) })

	for _, m := range pairMembers(reply[4]) {
		waiter := m.record.describe(m.score, now)
		waiter.TimeLeft = time.UnixMilli(m.idScore).Sub(now)
		if waiter.TimeLeft > 0 {
			lock.Waiters = append(lock.Waiters, waiter)
		}
	}
	return lock
}

// A memberPair is the two members that a sorted set has for one claim.
type memberPair struct {
	record  Record
	score   int64
	idScore int64 // without its sign; 0 if the id is missing
}

// pairMembers reads the reply of ZRANGE WITHSCORES, and keeps the records' order.
func pairMembers(reply any) (pairs []memberPair) {
	members, _ := reply.([]any)
	idScores := make(map[string]int64, len(members)/4)
	for member := range slices.Chunk(members, 2) {
		name, _ := member[0].(string)
		switch score, _ := strconv.ParseFloat(fmt.Sprint(member[1]), 64); { // on Dragonfly it is a number
		case score < 0: // so the ids come first
			idScores[name] = int64(-score)
		case len(name) >= idEnd:
			pairs = append(pairs, memberPair{Record(name), int64(score), idScores[Record(name).ID()]})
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
