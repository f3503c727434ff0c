package redlock

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/protocol"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/store"
)

// Keys implements [driver.Inspector]. Any majority has a server of every holder's.
func (r *Redlock) Keys(ctx context.Context, prefix string) ([]string, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	found, err := store.FanOut(ctx, r.Members, r.Majority, func(m *Member) ([]string, error) { return m.Keys(ctx, prefix) })
	return slices.Concat(found...), err
}

// Inspect implements [driver.Inspector]. A holder is a claim that a majority
// has, or may have if the silent servers are counted.
func (r *Redlock) Inspect(ctx context.Context, keys []string) ([]driver.LockInfo, error) {
	views, err := store.FanOut(ctx, r.Members, r.Majority, func(m *Member) ([]driver.LockInfo, error) { return m.Inspect(ctx, keys) })
	if err != nil {
		return nil, err
	}
	locks := make([]driver.LockInfo, len(keys))
	for i, key := range keys {
		var parts []driver.ClaimInfo
		var faults []error
		for _, view := range views {
			parts = append(parts, view[i].Holders...)
			if view[i].Err != nil {
				faults = append(faults, view[i].Err)
			}
		}
		if answered := len(views) - len(faults); answered < r.Majority {
			locks[i] = driver.LockInfo{Key: key, Err: faults[0]}
		} else {
			locks[i] = driver.LockInfo{Key: key, Holders: holdersAmong(parts, r.Majority-(len(r.Members)-answered))}
		}
	}
	return locks, nil
}

// holdersAmong returns the claims that have at least so many parts. While a
// server is silent that can include a rival's failing ballot, so of claims that
// exclude each other it keeps the one with the most parts, or else the oldest.
func holdersAmong(parts []driver.ClaimInfo, least int) (holders []driver.ClaimInfo) {
	partsByID := make(map[string][]driver.ClaimInfo)
	for _, part := range parts {
		part.ID = protocol.IDOnMember(part.ID, 0)
		partsByID[part.ID] = append(partsByID[part.ID], part)
	}
	for _, parts := range partsByID {
		if len(parts) >= least {
			holders = append(holders, combine(parts))
		}
	}
	if holders == nil {
		return nil
	}
	slices.SortFunc(holders, func(a, b driver.ClaimInfo) int { return cmp.Compare(a.Token, b.Token) })
	likeliest := slices.MaxFunc(holders, func(a, b driver.ClaimInfo) int { return cmp.Compare(len(partsByID[a.ID]), len(partsByID[b.ID])) })
	if likeliest.Mode == driver.Exclusive {
		return []driver.ClaimInfo{likeliest}
	}
	return slices.DeleteFunc(holders, func(h driver.ClaimInfo) bool { return h.Mode != likeliest.Mode })
}

// combine describes a holder by its parts. Most have its token; a server that
// granted late may have its own.
func combine(parts []driver.ClaimInfo) driver.ClaimInfo {
	votes := make(map[int64]int)
	for _, part := range parts {
		votes[part.Token]++
	}
	holder := slices.MaxFunc(parts, func(a, b driver.ClaimInfo) int {
		return cmp.Or(cmp.Compare(votes[a.Token], votes[b.Token]), cmp.Compare(b.Token, a.Token))
	})
	for _, part := range parts {
		holder.TimeLeft, holder.Revoked = max(holder.TimeLeft, part.TimeLeft), holder.Revoked || part.Revoked
	}
	return holder
}

// ListsWaiters implements [driver.Inspector]. A Redlock has no queue.
func (*Redlock) ListsWaiters() bool { return false }

// Revoke implements [driver.Revoker]. Once a majority has answered, the rest
// are too few to renew the claim.
func (r *Redlock) Revoke(ctx context.Context, key, id string) error {
	if id != protocol.IDOnMember(id, 0) {
		return driver.ErrNotHeld
	}
	return r.onHolder(ctx, driver.ErrNotHeld, func(m *Member) error { return m.Revoke(ctx, key, protocol.IDOnMember(id, m.index)) })
}

// onHolder has a majority act on a claim. A server that lacks it says missing,
// and so does the result if the rest are too few to hold it.
func (r *Redlock) onHolder(ctx context.Context, missing error, act func(*Member) error) error {
	held, err := store.FanOut(ctx, r.Members, r.Majority, func(m *Member) (bool, error) {
		err := act(m)
		if errors.Is(err, missing) {
			return false, nil
		}
		return true, err
	})
	if lacking := slices.DeleteFunc(held, func(has bool) bool { return has }); err == nil && len(r.Members)-len(lacking) < r.Majority {
		return missing // though a server that lags may still have had it
	}
	return err
}
