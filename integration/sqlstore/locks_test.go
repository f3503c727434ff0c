package sqlstore

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver/dlocksql"
	"github.com/go-dlock/dlock/driver/dlockurl"
	"github.com/go-dlock/dlock/guard/cronlock"
	"github.com/go-dlock/dlock/guard/idempotency"
	"github.com/go-dlock/dlock/guard/ratelimit"
	"github.com/go-dlock/dlock/guard/sqlfence"
	"github.com/go-dlock/dlock/internal/parallel"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/sqltest"
)

// exhaust takes every connection of db that it can get, as busy handlers would.
func (r *rig) exhaust(db *sql.DB) {
	for range db.Stats().MaxOpenConnections {
		go func() {
			if conn, err := db.Conn(r.Context()); err == nil {
				<-r.Context().Done()
				_ = conn.Close()
			}
		}()
	}
	testenv.Await(r, "the pool is used up", func() bool { return db.Stats().WaitCount > 0 && db.Stats().Idle == 0 })
}

func renewalDoesNotStarve(r *rig) {
	const ttl = 2 * time.Second
	locksPool, recordsPool := r.pool(), r.pool()
	locksPool.SetMaxOpenConns(3)
	recordsPool.SetMaxOpenConns(3)
	store, err := idempotency.NewSQL(recordsPool, &idempotency.Config{TTL: ttl})
	testenv.OK(r, err)
	client := r.clientOn(locksPool, ttl)
	testenv.OK(r, client.Mutex("k").Do(r.Context(), func(ctx context.Context) error {
		_, _, err := store.Do(ctx, idempotency.Request{Key: "k"}, func(ctx context.Context) ([]byte, error) {
			testenv.Await(r, "connections are kept", func() bool { return locksPool.Stats().InUse >= 2 && recordsPool.Stats().InUse >= 2 })
			r.exhaust(locksPool)
			r.exhaust(recordsPool)
			time.Sleep(2 * ttl)
			locktest.WantFree(r, client.Mutex("other"))
			return nil, context.Cause(ctx)
		})
		return err
	}))
}

func smallPool(r *rig) {
	db := r.pool()
	client := r.clientOn(db, longTTL)
	db.SetMaxOpenConns(2)
	_, atStart := dlocksql.New(db, nil)
	_, forRecords := idempotency.NewSQL(db, nil)
	_, later := client.Mutex("k").Lock(r.Context())
	for _, err := range []error{atStart, forRecords, later} {
		testenv.Is(r, err, dlock.ErrInvalid)
		testenv.Contains(r, err.Error(), "at least 3")
	}
	testenv.OK(r, client.Close())
	testenv.Await(r, "its connections are back", func() bool { return db.Stats().InUse == 0 })
}

func startTogether(r *rig) {
	var instances parallel.Group
	for i := range 6 {
		client := r.client(longTTL)
		guard, err := cronlock.NewSQL(client, r.pool(), nil)
		testenv.OK(r, err)
		instances.Go(func() {
			_, locked := client.Mutex(fmt.Sprint(i)).TryLock(r.Context())
			_, guarded := guard.Run(r.Context(), fmt.Sprint("job", i), time.Now(), nothing)
			if err := errors.Join(locked, guarded); err != nil {
				r.Error(err)
			}
		})
	}
	instances.Wait()
}

func nothing(context.Context) error { return nil }

func noCreate(r *rig) {
	backend, err := dlocksql.New(r.pool(), &dlocksql.Config{NoCreate: true})
	testenv.OK(r, err)
	mutex := locktest.NewClient(r, backend, dlock.Config{}).Mutex("k")
	limiter, err := ratelimit.NewSQL(r.db, ratelimit.Limit{Name: "api", Rate: 1, NoCreate: true, Timeout: testenv.Patience})
	testenv.OK(r, err)
	use := func() []error {
		_, err := limiter.Allow(r.Context(), "k", 1)
		return []error{err, mutex.Do(r.Context(), nothing)}
	}
	for _, err := range use() {
		testenv.Is(r, err, dlock.ErrUnavailable)
		testenv.Contains(r, err.Error(), "dlock schema")
	}
	schema, err := dlocksql.Schema(string(r.dialect))
	testenv.OK(r, err)
	r.exec(slices.Concat(schema, schema)...)
	testenv.OK(r, errors.Join(use()...))
}

func sweep(r *rig) {
	dead := r.client(100 * time.Millisecond)
	_, err := dead.Mutex("k").Lock(r.Context())
	testenv.OK(r, errors.Join(err, dead.Close()))
	time.Sleep(100 * time.Millisecond)
	locktest.Take(r, r.client(longTTL).Mutex("live"))
	testenv.Await(r, "one row is left", func() bool { return r.count("dlock_locks") == 1 })
	locktest.WantBusy(r, r.client(longTTL).Mutex("live"))
}

func compaction(r *rig) {
	holder, rival := r.client(longTTL), r.client(longTTL)
	lease := locktest.Take(r, holder.Mutex("k"))
	waiter := locktest.Wait(r.Context(), rival.Mutex("k"))
	r.awaitWaiters(1)
	var trying parallel.Group
	for _, client := range []*dlock.Client{holder, rival} {
		trying.Go(func() {
			for range 100 {
				if err := client.Mutex("k").TryDo(r.Context(), nothing); !errors.Is(err, dlock.ErrBusy) {
					r.Error(err)
				}
			}
		})
	}
	trying.Wait()
	testenv.Equal(r, "short rows", r.count("dlock_locks WHERE length(log) < 2500"), 1)
	testenv.OK(r, lease.Unlock())
	locktest.WantAfter(r, waiter.Lease(r), lease)
}

func vanishedRow(r *rig) {
	client := r.client(longTTL)
	for _, statement := range []string{"DELETE FROM dlock_locks", "DROP TABLE dlock_locks"} {
		told, released := locktest.Take(r, client.Mutex("a")), locktest.Take(r, client.Mutex("b"))
		r.exec(statement)
		testenv.Is(r, released.Unlock(), dlock.ErrLost)
		testenv.Receive(r, told.Done())
		testenv.Is(r, told.Unlock(), dlock.ErrLost)
	}
}

func (r *rig) plant(log string) {
	name := map[sqlfence.Dialect]string{sqlfence.SQLite: "x'6b'"}[r.dialect]
	r.exec(fmt.Sprintf("INSERT INTO dlock_locks (name, generation, version, expires_at, log) VALUES (%s, 1, 1, 9000000000000000, '%s')", cmp.Or(name, "'k'"), log))
}

func unreadableRow(r *rig) {
	client := r.client(longTTL)
	locktest.WantFree(r, client.Mutex("k"))
	r.plant("dlock2 1|")
	err := client.Mutex("k").Do(r.Context(), nothing)
	testenv.Is(r, err, dlock.ErrUnavailable)
	testenv.Contains(r, err.Error(), "later release")
	locktest.WantFree(r, client.Mutex("other"))
}

// Releases run side by side, so a change here needs a new format version.
func storedFormat(r *rig) {
	const metadata = "eyJpZGVudGl0eSI6IndlYi0xIn0="
	client := r.client(longTTL)
	locktest.WantFree(r, client.Mutex("k"))
	r.plant("dlock1 10|token 12|claim A 1 0 5 " + metadata + " 9 8000000000000000 12 false|tombstone T 99|dlock1 20|join T 1 0 7000000000000000 e30= -1|" +
		"join B 1 0 7000000000000000 e30= 0|join C 0 0 7000000000000000 e30= -1|join D 0 0 7000000000000000 e30= -1|dlock1 30|renew B|revoke B|leave C 0|")
	lock, summary := locktest.Inspect(r, client, "k"), ""
	for _, c := range slices.Concat(lock.Holders, lock.Waiters) {
		summary += fmt.Sprintln(c.ID, c.Identity, c.Mode, c.Token, c.Revoked)
	}
	testenv.Equal(r, "the claims", summary, "A web-1 shared 12 false\nB  shared 20 true\nD  exclusive 0 false\n")
}

func byURL(r *rig) {
	url := sqltest.BackendURL(r.source)
	backend, err := dlockurl.Open(r.Context(), url+"\n")
	testenv.OK(r, err)
	locktest.Take(r, locktest.NewClient(r, backend, dlock.Config{Logger: quiet}).Mutex("k"))
	locktest.WantBusy(r, r.client(longTTL).Mutex("k"))

	separator := map[bool]string{true: "&", false: "?"}[strings.Contains(url, "?")]
	db, noCreate, err := dlockurl.OpenSQL(url + separator + "create_tables=false&pool_size=4")
	testenv.OK(r, err)
	defer db.Close()
	testenv.OK(r, db.PingContext(r.Context()))
	testenv.Equal(r, "the options", fmt.Sprint(noCreate, db.Stats().MaxOpenConnections), "true 4")
}

func TestBadInputNamesTheCause(t *testing.T) {
	for url, cause := range map[string]string{
		"sqlite://relative.db": "three slashes", "mysql://a,b/d": "one host", "postgres://h/d?pool_size=2": "at least 3",
		"postgres://u:se/cret@h/d": "percent-encode", "mysql://u:secret@h/d?timeout=soon": "soon", "postgres://h/d?create_tables=never": "create_tables",
	} {
		_, err := dlockurl.Open(t.Context(), url)
		testenv.Is(t, err, dlock.ErrInvalid)
		testenv.Contains(t, err.Error(), cause)
		testenv.Equal(t, "it has the password", strings.Contains(err.Error(), "cret"), false)
	}
	_, noDatabase := dlocksql.New(nil, nil)
	_, noDialect := dlocksql.Schema("oracle")
	testenv.Is(t, errors.Join(noDatabase, noDialect), dlock.ErrInvalid)

	inMemory, err := sql.Open("sqlite", ":memory:")
	testenv.OK(t, err)
	defer inMemory.Close()
	testenv.Contains(t, (&rig{T: t}).clientOn(inMemory, longTTL).Mutex("k").Do(t.Context(), nothing).Error(), "in memory")
}

func TestBoundedWaiterThatLosesItsPlaceJoinsAgain(t *testing.T) {
	t.Parallel()
	s := sqltest.SQLite(t)
	r := newRig(t, s, s.NewDatabase(t))
	locktest.Take(r, r.client(longTTL).Mutex("k"))
	waiter := locktest.Wait(r.Context(), r.client(3*time.Second).Mutex("k", dlock.WithMaxWaiters(100)))
	r.awaitWaiters(1)
	r.exec("DELETE FROM dlock_locks")
	waiter.Lease(r)
}
