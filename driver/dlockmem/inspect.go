package dlockmem

import (
	"container/list"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/internal/findings"
	"github.com/go-dlock/dlock/internal/message"
)

// Keys implements [driver.Inspector].
func (b *Backend) Keys(_ context.Context, prefix string) (keys []string, _ error) {
	if err := b.outage(); err != nil {
		return nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for key := range b.locks {
		if strings.HasPrefix(key, prefix) {
			keys = append(keys, key)
		}
	}
	return keys, nil
}

// Inspect implements [driver.Inspector].
func (b *Backend) Inspect(_ context.Context, keys []string) ([]driver.LockInfo, error) {
	if err := b.outage(); err != nil {
		return nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	infos, now := make([]driver.LockInfo, len(keys)), time.Now()
	for i, key := range keys {
		infos[i].Key = key
		if l := b.locks[key]; l != nil {
			infos[i].Holders, infos[i].Waiters = describeAll(&l.holders, now), describeAll(&l.queue, now)
		}
	}
	return infos, nil
}

// ListsWaiters implements [driver.Inspector].
func (*Backend) ListsWaiters() bool { return true }

func describeAll(claims *list.List, now time.Time) (infos []driver.ClaimInfo) {
	for e := claims.Front(); e != nil; e = e.Next() {
		infos = append(infos, e.Value.(*claim).describe(now))
	}
	return infos
}

func (c *claim) describe(now time.Time) driver.ClaimInfo {
	info := driver.ClaimInfo{
		ID: c.id, Identity: c.req.Identity, Labels: maps.Clone(c.req.Labels), Mode: c.req.Mode, Limit: c.req.Limit,
		Token: c.grant.Token, Since: c.since, Age: now.Sub(c.since), TimeLeft: c.req.TTL, Revoked: c.revoked, Ticket: c.req.Ticket,
	}
	if c.holding {
		info.TimeLeft = max(0, c.expires.Sub(now))
	} else if n := c.req.Nesting; n != nil {
		info.Nesting = &driver.Nesting{ID: n.ID, Holds: slices.Clone(n.Holds)}
	}
	return info
}

// Revoke implements [driver.Revoker].
func (b *Backend) Revoke(_ context.Context, key, id string) error {
	if err := b.outage(); err != nil {
		return err
	}
	c := b.revoke(key, id)
	if c == nil {
		return driver.ErrNotHeld
	}
	c.recheck()
	return nil
}

func (b *Backend) revoke(key, id string) *claim {
	b.mu.Lock()
	defer b.mu.Unlock()
	c := b.holder(key, id)
	if c != nil {
		c.revoked = true
	}
	return c
}

// holder returns nil if there is none with id. The caller holds the mutex.
func (b *Backend) holder(key, id string) *claim {
	if l := b.locks[key]; l != nil {
		for e := l.holders.Front(); e != nil; e = e.Next() {
			if c := e.Value.(*claim); c.id == id {
				return c
			}
		}
	}
	return nil
}

// Diagnose implements [driver.Diagnoser].
func (*Backend) Diagnose(context.Context) []driver.Finding {
	var r findings.Report
	r.Warn("sharing", message.New("in-memory", "locks are in memory, and exclude no other process"),
		message.New("fix-share", "before you run a second instance, move to Redis, a SQL database or ZooKeeper"))
	return r.Findings
}
