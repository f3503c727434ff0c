package dlock

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/go-dlock/dlock/internal/refusal"
)

const holderTimeout = time.Second

// HolderOf returns who has the lock that err reports as [ErrBusy] or
// [ErrConflict]. Of several holders, it returns the one that came first.
//
//	fmt.Println(dlock.HolderOf(err).Labels["user"], "is running this export")
//
// The first call for an error asks the store, for at most a second, so that a
// refusal costs nothing more unless you ask. The result is the zero value for any
// other error, and if the lock has come free or the store does not answer.
func HolderOf(err error) ClaimInfo {
	if holder := refusal.Of[Error](err).Holder; holder != nil {
		return holder()
	}
	return ClaimInfo{}
}

// explain attaches to a refusal what HolderOf and problem.ForLock need. note may be nil.
func (c *Client) explain(err error, note *refusal.Note) {
	var refused *Error
	if !errors.As(err, &refused) {
		return
	}
	details, key := refusal.Details{Note: note}, refused.Key
	if errors.Is(refused, ErrBusy) || errors.Is(refused, ErrConflict) {
		details.Holder = sync.OnceValue(func() ClaimInfo { return c.firstHolder(key) })
	}
	refusal.Attach(refused, details)
}

func (c *Client) firstHolder(key string) ClaimInfo {
	ctx, cancel := context.WithTimeout(context.Background(), holderTimeout)
	defer cancel()
	lock, err := c.inspect(ctx, key)
	if err != nil {
		c.log.Warn("dlock: cannot tell who holds a lock", "key", key, "cause", err)
	}
	if len(lock.Holders) == 0 {
		return ClaimInfo{}
	}
	return lock.Holders[0]
}
