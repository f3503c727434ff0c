package sqlstore

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/guard/idempotency"
	"github.com/go-dlock/dlock/guard/ratelimit"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/sqltest"
)

// SQLite's clock is that of the tests.
func TestWrongClock(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(testing.TB) *sqltest.Server{"PostgreSQL": sqltest.StartPostgreSQL, "MySQL": sqltest.StartMySQL} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			network := testenv.NewNetwork(t)
			server := start(network)
			r := newRig(t, server, server.NewDatabase(t))
			locktest.Clocks{Step: network.StepClocks, NewClient: r.client, HasQueue: true, NewMortal: func(ttl time.Duration) (*dlock.Client, func()) {
				db, proxy := r.proxied()
				return r.clientOn(db, ttl), func() { proxy.Apply(testenv.Sever) }
			}}.Run(t)
			sweepSparesTokensFromTheFuture(newRig(t, server, server.NewDatabase(t)), network.StepClocks)
			guardsThroughAStepBack(r, network.StepClocks)
		})
	}
}

func sweepSparesTokensFromTheFuture(r *rig, step func(time.Duration)) {
	dead := r.client(100 * time.Millisecond)
	locktest.Take(r, dead.Mutex("old"))
	step(time.Hour)
	ahead := locktest.Take(r, dead.Mutex("k"))
	testenv.OK(r, dead.Close())
	step(time.Hour)
	testenv.Await(r, "a sweep has come", func() bool {
		sweeper := r.client(longTTL)
		defer sweeper.Close()
		locktest.WantBusy(r, sweeper.Mutex(locktest.Take(r, sweeper.Mutex("sweeper "+time.Now().String())).Keys()[0]))
		time.Sleep(500 * time.Millisecond)
		return r.count("dlock_locks WHERE name = 'old'") == 0
	})
	step(-2 * time.Hour)
	locktest.WantAfter(r, locktest.Wait(r.Context(), r.client(longTTL).Mutex("k")).Lease(r), ahead)
}

func guardsThroughAStepBack(r *rig, step func(time.Duration)) {
	store, limiter := r.store(idempotency.Config{TTL: time.Second}), r.limiter(ratelimit.Limit{Rate: 1})
	allowed := func() bool {
		d, err := limiter.Allow(r.Context(), "k", 1)
		testenv.OK(r, err)
		return d.Allowed
	}
	func() {
		defer func() { _ = recover() }()
		_, _, _ = store.Do(r.Context(), idempotency.Request{Key: "k"}, func(context.Context) ([]byte, error) { panic("as if it had died") })
	}()
	allowed()

	step(-time.Hour)
	testenv.Await(r, "a call is allowed", allowed)
	testenv.Await(r, "the key is usable", func() bool { return strings.HasPrefix(r.do(store, "k", "again"), "again") })
	locktest.WantDiagnosis(r, r.client(longTTL), "warning clock: it is 1h0m0s behind")
}
