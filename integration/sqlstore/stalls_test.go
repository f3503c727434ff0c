package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/guard/idempotency"
	"github.com/go-dlock/dlock/internal/parallel"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
)

func silentServer(r *rig) {
	db, proxy := r.proxied()
	client := r.clientOn(db, longTTL)
	locktest.WantFree(r, client.Mutex("k"))
	heal := proxy.Cut()
	var callers parallel.Group
	for i := range 1000 {
		callers.Go(func() {
			_, err := client.Mutex(fmt.Sprint(i), dlock.WithWaitTimeout(200*time.Millisecond)).Lock(r.Context())
			if !errors.Is(err, context.DeadlineExceeded) || errors.Is(err, dlock.ErrBusy) {
				r.Error(err)
			}
		})
	}
	callers.Wait()
	heal()
	testenv.OK(r, client.Mutex("0").Do(r.Context(), nothing))
	testenv.Await(r, "no claim is left", func() bool {
		page, err := client.List(r.Context(), dlock.Query{})
		return err == nil && len(page.Locks) == 0
	})
}

func lateGrant(r *rig) {
	db, proxy := r.proxied()
	mutex := r.clientOn(db, 500*time.Millisecond).Mutex("k")
	locktest.WantFree(r, r.clientOn(db, longTTL).Mutex("k"))
	proxy.Once(replyTo("join "), testenv.Delay(time.Second))
	_, err := mutex.TryLock(r.Context())
	testenv.Is(r, err, dlock.ErrUnavailable)
}

func expiredWaiter(r *rig) {
	db, proxy := r.proxied()
	lease := locktest.Take(r, r.client(longTTL).Mutex("k"))
	first := locktest.Wait(r.Context(), r.clientOn(db, time.Second).Mutex("k"))
	r.awaitWaiters(1)
	heal := proxy.Cut()
	r.awaitWaiters(0)
	second := locktest.Wait(r.Context(), r.client(longTTL).Mutex("k"))
	r.awaitWaiters(1)
	testenv.OK(r, lease.Unlock())
	lease = second.Lease(r)

	heal()
	r.awaitWaiters(1)
	first.WantWaiting(r)
	testenv.OK(r, lease.Unlock())
	locktest.WantAfter(r, first.Lease(r), lease)
}

func brokenConnections(r *rig) {
	db, proxy := r.proxied()
	client := r.clientOn(db, 3*time.Second)
	lease := locktest.Take(r, client.Mutex("k"))
	for range 3 {
		testenv.Receive(r, proxy.Once(func(c *testenv.Chunk) bool { return carries(c.Data, "renew ") }, testenv.Sever))
	}
	locktest.AwaitRenewal(r, lease)
	testenv.OK(r, lease.Unlock())
}

// The application locks two rows in the other order than one of dlock's statements does.
func databasesOwnDeadlock(r *rig) {
	db, proxy := r.proxied()
	client, holder := r.clientOn(db, longTTL), r.client(longTTL)
	locktest.Take(r, holder.RWMutex("a").Reader())
	locktest.Take(r, holder.RWMutex("b").Reader())
	locktest.WantFree(r, client.Mutex("z"))
	r.exec("CREATE TABLE weight (n INTEGER)")
	tx, err := r.db.BeginTx(r.Context(), nil)
	testenv.OK(r, err)
	statements := []string{
		"INSERT INTO weight VALUES (0)" + strings.Repeat(", (0)", 100), // MySQL spares the larger transaction, and PostgreSQL the later to wait
		"UPDATE dlock_locks SET expires_at = expires_at + 1 WHERE name = 'b'",
	}
	for _, statement := range statements {
		_, err = tx.ExecContext(r.Context(), statement)
		testenv.OK(r, err)
	}

	waiters := r.inOneStatement(proxy, client, client.RWMutex("a").Reader(), client.RWMutex("b").Reader())
	_, _ = tx.ExecContext(r.Context(), "UPDATE dlock_locks SET expires_at = expires_at + 1 WHERE name = 'a'") // either may be the victim
	testenv.OK(r, tx.Rollback())
	for _, w := range waiters {
		w.Lease(r)
	}
}

// inOneStatement has lockers asked for while an earlier call is held up, so that they go together.
func (r *rig) inOneStatement(proxy *testenv.Proxy, client *dlock.Client, lockers ...*dlock.Locker) (waiters []*locktest.Waiter) {
	gathered := make(chan struct{})
	held := proxy.Once(replyTo("join "), testenv.HoldUntil(gathered))
	locktest.Wait(r.Context(), client.Mutex("first"))
	testenv.Receive(r, held)
	for _, locker := range lockers {
		waiters = append(waiters, locktest.Wait(r.Context(), locker))
	}
	time.Sleep(100 * time.Millisecond)
	close(gathered)
	time.Sleep(100 * time.Millisecond)
	return waiters
}

func stallKeepsTheReserve(r *rig) {
	db := r.pool()
	db.SetMaxOpenConns(3)
	client := r.clientOn(db, longTTL)
	locktest.Take(r, client.Mutex("k"))
	testenv.Await(r, "connections are kept", func() bool { return db.Stats().InUse == 2 })
	r.exhaust(db)
	commit := r.lockRow("k")
	_, err := client.Mutex("k").TryLock(r.Context()) // longer than a call may take
	testenv.Is(r, err, dlock.ErrUnavailable)
	commit()

	commit = r.lockRow("k") // which keeps one connection busy again
	locktest.Wait(r.Context(), client.Mutex("k"))
	time.Sleep(100 * time.Millisecond)
	locktest.Inspect(r, client, "k")
	commit()
}

// The connections that are open go silent, and new ones work.
func silentFailover(r *rig) {
	var open, silent sync.Map
	db, proxy := r.proxied()
	db.SetMaxIdleConns(12)
	var conns []*sql.Conn
	for range 10 {
		conn, err := db.Conn(r.Context())
		testenv.OK(r, err)
		conns = append(conns, conn)
	}
	proxy.Apply(func(c *testenv.Chunk) bool {
		open.Store(c.Connection(), nil)
		if _, isSilent := silent.Load(c.Connection()); isSilent {
			c.Hold(nil)
		}
		return true
	})
	for _, conn := range conns {
		testenv.OK(r, errors.Join(conn.PingContext(r.Context()), conn.Close()))
	}
	lease := locktest.Take(r, r.clientOn(db, 10*time.Second).Mutex("k"))
	for connection := range open.Range {
		silent.Store(connection, nil)
	}
	locktest.AwaitRenewal(r, lease)
	testenv.OK(r, lease.Unlock())
}

func lateCompaction(r *rig) {
	db, proxy := r.proxied()
	compactor, other := r.clientOn(db, longTTL), r.client(longTTL)
	locktest.Take(r, other.Mutex("k"))
	arrive, done := make(chan struct{}), make(chan struct{})
	held := proxy.Once(func(c *testenv.Chunk) bool { return !c.IsReply && carries(c.Data, "|token ") }, testenv.HoldUntil(arrive))
	go func() {
		defer close(done)
		for r.count("dlock_locks WHERE log LIKE '%|token %'") == 0 {
			_ = compactor.Mutex("k").TryDo(r.Context(), nothing)
		}
	}()
	testenv.Receive(r, held)
	locktest.Wait(r.Context(), other.Mutex("k"))
	r.awaitWaiters(1)
	close(arrive)
	testenv.Receive(r, done)
	testenv.Equal(r, "waiters", len(locktest.Inspect(r, other, "k").Waiters), 1)
}

// Both reserved connections are stuck, as if swamped.
func resultsUseThePool(r *rig) {
	db := r.pool()
	store, err := idempotency.NewSQL(db, nil)
	testenv.OK(r, err)
	locktest.Take(r, r.client(longTTL).Mutex("k"))
	defer r.lockRow("k")()
	for range 2 {
		locktest.Wait(r.Context(), r.clientOn(db, longTTL).Mutex("k"))
	}
	time.Sleep(200 * time.Millisecond)
	testenv.Equal(r, "the first", r.do(store, "k", "result"), "result false <nil>")
	testenv.Equal(r, "the repeat", r.do(store, "k", "again"), "result true <nil>")
}
