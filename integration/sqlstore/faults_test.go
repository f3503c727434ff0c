package sqlstore

import (
	"bytes"
	"context"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/guard/sqlfence"
	"github.com/go-dlock/dlock/internal/parallel"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/sqltest"
)

// carries reports whether a request has a statement with the given words, or their arguments.
func carries(request []byte, words string) bool { return bytes.Contains(request, []byte(words)) }

// replyTo matches the reply to a statement that has run. Pgx first sends a new one without its arguments.
func replyTo(words string) func(*testenv.Chunk) bool {
	return func(c *testenv.Chunk) bool { return c.IsReply && carries(c.Request, words) }
}

func lostReplies(r *rig) {
	db, proxy := r.proxied()
	mutex, rival := r.clientOn(db, time.Minute).Mutex("k"), r.client(longTTL).Mutex("k")
	locktest.WantFree(r, mutex)
	for _, words := range []string{"DELETE", "join "} {
		lost := proxy.Once(replyTo(words), testenv.Sever)
		lease := locktest.Take(r, mutex)
		testenv.Equal(r, "holders", len(locktest.Inspect(r, r.client(longTTL), "k").Holders), 1)
		testenv.OK(r, lease.Unlock())
		testenv.Receive(r, lost)
		locktest.WantFree(r, rival)
	}
}

func lateRequest(r *rig) {
	db, proxy := r.proxied()
	mutex, operator := r.clientOn(db, time.Minute).Mutex("k"), r.client(longTTL)
	locktest.WantFree(r, mutex)
	arrive := make(chan struct{})
	proxy.Once(func(c *testenv.Chunk) bool { return !c.IsReply && carries(c.Data, "join ") }, func(c *testenv.Chunk) bool {
		c.HangUp()
		c.Hold(arrive)
		return true
	})
	locktest.WantFree(r, mutex)
	close(arrive)
	testenv.Await(r, "the late copy has run", func() bool { return r.count("dlock_locks WHERE log LIKE '%leave %join %'") == 1 })
	locktest.WantFree(r, operator.Mutex("k"))
}

func lateRequestOfATicket(r *rig) {
	db, proxy := r.proxied()
	client := r.clientOn(db, time.Minute)
	locktest.WantFree(r, client.Mutex("k"))
	arrive := make(chan struct{})
	proxy.Once(func(c *testenv.Chunk) bool { return !c.IsReply && carries(c.Data, "join ") }, func(c *testenv.Chunk) bool {
		c.HangUp()
		return testenv.HoldUntil(arrive)(c)
	})
	testenv.OK(r, client.Release(r.Context(), locktest.TakeTicket(r, client.Mutex("k"))))
	close(arrive)
	testenv.Await(r, "the late copy has run", func() bool { return r.count("dlock_locks WHERE log LIKE '%drop %join %'") == 1 })
	locktest.WantFree(r, r.client(longTTL).Mutex("k"))
}

// The holder's statements stop half-way, which would leave a transaction's rows locked.
func cutOff(r *rig) {
	db, proxy := r.proxied()
	client := r.clientOn(db, 2*time.Second)
	lease := locktest.Take(r, client.Mutex("k"))
	waiter := locktest.Wait(r.Context(), client.Mutex("k", dlock.WithWaitTimeout(4*time.Second)))
	r.awaitWaiters(1)
	proxy.Apply(func(c *testenv.Chunk) bool { return !c.IsReply || testenv.HoldUntil(r.Context().Done())(c) })
	locktest.WantAfter(r, locktest.Wait(r.Context(), r.client(longTTL).Mutex("k")).Lease(r), lease)
	testenv.Is(r, lease.Err(), dlock.ErrLost)
	testenv.Is(r, waiter.Err(r), dlock.ErrUnavailable)
	testenv.IsNot(r, waiter.Err(r), dlock.ErrBusy)
}

// One of the client's two connections is stuck in a poll throughout.
func localHandOver(r *rig) {
	db, proxy := r.proxied()
	mutex := r.clientOn(db, longTTL).Mutex("k")
	lease := locktest.Take(r, mutex)
	waiter := locktest.Wait(r.Context(), mutex)
	r.awaitWaiters(1)
	const stuck = 5 // on MySQL, the first may still be the waiter's read after its write
	var polls atomic.Int32
	proxy.Apply(func(c *testenv.Chunk) bool {
		if replyTo("CASE WHEN")(c) && polls.Add(1) == stuck {
			c.Hold(r.Context().Done())
		}
		return true
	})
	testenv.Await(r, "it polls", func() bool { return polls.Load() >= stuck })
	testenv.OK(r, lease.Unlock())
	waiter.Lease(r)
	if r.dialect == sqlfence.PostgreSQL { // MySQL reads after it writes, with the same query
		testenv.Equal(r, "polls", polls.Load(), stuck)
	}
}

func anySession(r *rig) {
	sessions := []string{"?time_zone='%2B13:00'&sql_mode='ANSI,NO_BACKSLASH_ESCAPES'&clientFoundRows=true", "?time_zone='-09:30'&sql_mode='TRADITIONAL'&charset=latin1&parseTime=true"}
	if r.dialect == sqlfence.PostgreSQL {
		sessions = []string{"&TimeZone=Pacific/Kiritimati", "&TimeZone=America/Adak"}
		r.exec("ALTER DATABASE " + r.name() + " SET default_transaction_isolation = serializable")
	}
	var lockers []*dlock.Locker
	for _, session := range sessions {
		client := r.clientOn(sqltest.Open(r, r.source+session), longTTL)
		lease := locktest.Take(r, client.Mutex("\xff'\\"+session))
		left := locktest.Inspect(r, r.client(longTTL), "\xff'\\"+session).Holders[0].TimeLeft
		testenv.Equal(r, "the token is the time, and the TTL is left", [2]time.Duration{time.Since(time.UnixMicro(lease.Token())).Round(time.Minute), left.Round(time.Minute)}, [2]time.Duration{0, longTTL})
		lockers = append(lockers, client.Mutex("k"), client.Mutex("k"))
	}
	room := locktest.Room{Capacity: 1}
	var workers parallel.Group
	for _, locker := range lockers {
		workers.Go(func() {
			for range 20 {
				if err := locker.Do(r.Context(), func(context.Context) error { room.Enter(r)(); return nil }); err != nil {
					r.Error(err)
				}
			}
		})
	}
	workers.Wait()
}

// name returns that of the database.
func (r *rig) name() string { return regexp.MustCompile(`test_\w+`).FindString(r.source) }

// lockRow keeps the row of key locked, in a transaction of the application's.
func (r *rig) lockRow(key string) (commit func()) {
	tx, err := r.db.BeginTx(r.Context(), nil)
	testenv.OK(r, err)
	_, err = tx.ExecContext(r.Context(), "UPDATE dlock_locks SET expires_at = expires_at + 1 WHERE name = '"+key+"'")
	testenv.OK(r, err)
	return func() { testenv.OK(r, tx.Commit()) }
}

func lockedTable(r *rig) {
	lease := locktest.Take(r, r.client(longTTL).Mutex("k"))
	commit := r.lockRow("k")
	client := r.client(longTTL)
	waiter := locktest.Wait(r.Context(), r.client(longTTL).Mutex("k"))
	err := client.Mutex("k").TryDo(r.Context(), nothing)
	testenv.Is(r, err, dlock.ErrUnavailable)
	testenv.Contains(r, err.Error(), "locked dlock_locks")
	commit()
	testenv.OK(r, lease.Unlock())
	waiter.Lease(r)
}

func refusals(r *rig) {
	refusal := func(source string) string {
		client := r.clientOn(sqltest.Open(r, source), longTTL)
		err := client.Mutex("k").Do(r.Context(), nothing)
		testenv.Is(r, err, dlock.ErrUnavailable)
		locktest.WantDiagnosis(r, client, "danger permissions")
		return err.Error()
	}
	if os.Getenv("DLOCK_TEST_PGBOUNCER") != "" && r.dialect == sqlfence.PostgreSQL { // which has one user, and answers for the server
		return
	}
	testenv.Contains(r, refusal(strings.Replace(r.source, r.name(), "absent", 1)), "absent")

	user := "u" + r.name()[:20]
	source := regexp.MustCompile(`//\w+@`).ReplaceAllString(r.source, "//"+user+"@")
	if r.dialect == sqlfence.MySQL {
		user += "@'%'"
		r.exec("CREATE USER "+user, "GRANT SELECT, INSERT, UPDATE, DELETE ON "+r.name()+".* TO "+user)
		testenv.Contains(r, refusal(source+"?autocommit=0"), "autocommit")
	} else {
		testenv.Contains(r, refusal(strings.Replace(r.source, "disable", "bogus", 1)), "sslmode")
		r.exec("CREATE USER "+user, "REVOKE CREATE ON SCHEMA public FROM public", "ALTER DEFAULT PRIVILEGES GRANT SELECT, INSERT, UPDATE, DELETE ON TABLES TO "+user)
	}
	testenv.Contains(r, refusal(source), "dlock schema")
	locktest.WantFree(r, r.client(longTTL).Mutex("k"))
	locktest.WantFree(r, r.clientOn(sqltest.Open(r, source), longTTL).Mutex("k"))
}

// One statement joins two keys. While it waits for the first, another client takes the second and lets it go.
func stalledInsert(r *rig) {
	db, proxy := r.proxied()
	slow, quick := r.clientOn(db, longTTL), r.client(longTTL)
	locktest.Take(r, quick.Mutex("a"))
	locktest.WantFree(r, slow.Mutex("z"))
	commit := r.lockRow("a")

	second := r.inOneStatement(proxy, slow, slow.Mutex("a"), slow.Mutex("b"))[1]
	earlier, err := quick.Mutex("b").TryLock(r.Context())
	if err == nil {
		testenv.OK(r, earlier.Unlock())
	}
	commit()
	if lease := second.Lease(r); err == nil && lease.Token() <= earlier.Token() {
		r.Errorf("token %d follows %d", lease.Token(), earlier.Token())
	}
}
