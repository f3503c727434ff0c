// Package observetest has the scene that the metrics packages' tests measure.
package observetest

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/dlockmem"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/fakeclock"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
)

// Store is a memory backend that claims to have a pool.
type Store struct{ *dlockmem.Backend }

// NewStore returns an empty store.
func NewStore() Store { return Store{dlockmem.New()} }

// PoolStats implements [driver.Pooled].
func (Store) PoolStats() driver.PoolStats {
	return driver.PoolStats{InUse: 1, Idle: 2, Hits: 3, Misses: 4, Timeouts: 5, Waited: 6 * time.Second}
}

// Group returns what comes before a key's colon.
func Group(key string) string { return strings.Split(key, ":")[0] }

// Play runs on the fake clock, with mutexes of the group "stock". One call holds
// for 4 s and is revoked, one is refused, and one times out after 1 s. At the
// end one has held for 3 s, and two have waited for up to 2 s.
func Play(ctx context.Context, t *testing.T, store Store, observer dlock.Observer) {
	client := locktest.NewClient(t, store, dlock.Config{Observers: []dlock.Observer{observer}})
	mutex := client.Mutex("stock:secret\xff")
	lease, err := mutex.Lock(ctx)
	testenv.OK(t, err)
	_, err = mutex.TryLock(ctx)
	testenv.Is(t, err, dlock.ErrBusy)
	_, err = client.Mutex("stock:secret\xff", dlock.WithWaitTimeout(time.Second)).Lock(ctx)
	testenv.Is(t, err, context.DeadlineExceeded)
	time.Sleep(3 * time.Second)
	locktest.Revoke(t, client, "stock:secret\xff")
	fakeclock.Wait()
	testenv.Is(t, lease.Unlock(), dlock.ErrRevoked)

	_, err = mutex.Lock(ctx)
	testenv.OK(t, err)
	for range 2 {
		time.Sleep(time.Second)
		locktest.Wait(ctx, mutex)
	}
	time.Sleep(time.Second)
}
