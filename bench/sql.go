package main

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"testing"

	_ "github.com/go-sql-driver/mysql" // the drivers
	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver/dlocksql"
	"github.com/go-dlock/dlock/internal/testenv/sqltest"
)

const sqlPoolSize = 20

// A database is a server that flushes every commit, and the statements of the other ways to lock in it.
type database struct {
	name, driver, source         string
	create, insert, remove       string // for the plainest table of leases
	advisoryLock, advisoryUnlock string
}

func (s *serverSet) databases(ctx context.Context) []database {
	postgres, mysql := sqltest.StartFlushing(asTest{set: s, ctx: ctx})
	return []database{{
		"PostgreSQL", "pgx", postgres,
		"CREATE TABLE leases (name TEXT PRIMARY KEY, owner TEXT NOT NULL, expires TIMESTAMPTZ NOT NULL)",
		"INSERT INTO leases VALUES ($1, $2, now() + interval '10 s')", "DELETE FROM leases WHERE name = $1 AND owner = $2",
		"SELECT pg_advisory_lock(hashtext($1))", "SELECT pg_advisory_unlock(hashtext($1))",
	}, {
		"MySQL", "mysql", mysql,
		"CREATE TABLE leases (name VARCHAR(255) PRIMARY KEY, owner VARCHAR(64) NOT NULL, expires DATETIME(6) NOT NULL)",
		"INSERT INTO leases VALUES (?, ?, NOW(6) + INTERVAL 10 SECOND)", "DELETE FROM leases WHERE name = ? AND owner = ?",
		"DO GET_LOCK(?, 10)", "DO RELEASE_LOCK(?)",
	}}
}

// asTest lets a serverSet use the tests' way to start servers.
type asTest struct {
	testing.TB
	set *serverSet
	ctx context.Context
}

func (asTest) Helper()                            {}
func (t asTest) Context() context.Context         { return t.ctx }
func (t asTest) Cleanup(stop func())              { t.set.stops = append(t.set.stops, stop) }
func (t asTest) Skipf(format string, args ...any) { t.Fatalf(format, args...) }
func (t asTest) Fatal(args ...any)                { t.Fatalf("%s", fmt.Sprint(args...)) }

func (t asTest) Fatalf(format string, args ...any) {
	stops := *t.set
	t.set.stops = nil
	stops.close()
	log.Fatalf(format, args...)
}

// open returns a pool with the driver's defaults.
func (d database) open() (*sql.DB, error) {
	db, err := sql.Open(d.driver, d.source)
	if err == nil {
		db.SetMaxOpenConns(sqlPoolSize)
		db.SetMaxIdleConns(sqlPoolSize)
	}
	return db, err
}

func dlockOn(db *sql.DB) (*dlock.Client, error) {
	backend, err := dlocksql.New(db, nil)
	if err != nil {
		return nil, err
	}
	return dlock.New(backend, nil)
}

func (d database) libraries() []library {
	with := func(name string, do func(ctx context.Context, db *sql.DB, key string, work func()) error) library {
		return library{name, func() (*client, error) {
			db, err := d.open()
			return &client{close: func() { _ = db.Close() }, do: func(ctx context.Context, key string, work func()) error { return do(ctx, db, key, work) }}, err
		}}
	}
	return []library{
		{"dlock", func() (*client, error) {
			db, err := d.open()
			if err != nil {
				return nil, err
			}
			locks, err := dlockOn(db)
			return &client{close: func() { _ = errors.Join(locks.Close(), db.Close()) }, do: func(ctx context.Context, key string, work func()) error {
				return locks.Mutex(key).Do(ctx, func(context.Context) error {
					work()
					return nil
				})
			}}, err
		}},
		with("lease table", func(ctx context.Context, db *sql.DB, key string, work func()) error {
			owner := rand.Text()
			if _, err := db.ExecContext(ctx, d.insert, key, owner); err != nil {
				return err
			}
			work()
			_, err := db.ExecContext(ctx, d.remove, key, owner)
			return err
		}),
		with("advisory locks", func(ctx context.Context, db *sql.DB, key string, work func()) error {
			conn, err := db.Conn(ctx)
			if err != nil {
				return err
			}
			defer conn.Close()
			if _, err := conn.ExecContext(ctx, d.advisoryLock, key); err != nil {
				return err
			}
			work()
			_, err = conn.ExecContext(ctx, d.advisoryUnlock, key)
			return err
		}),
	}
}

func (l *lab) inSQL(ctx context.Context, s *serverSet) error {
	for _, d := range s.databases(ctx) {
		if err := l.inDatabase(ctx, d); err != nil {
			return fmt.Errorf("%s: %w", d.name, err)
		}
	}
	return nil
}

func (l *lab) inDatabase(ctx context.Context, d database) error {
	db, err := d.open()
	if err != nil {
		return err
	}
	defer db.Close()
	if _, err := db.ExecContext(ctx, d.create); err != nil {
		return err
	}
	own := *l
	own.libraries = l.contestants(d.libraries()...)
	columns := []column{{"cycles/s, 100 goroutines", 0}, {"cycles/s, one", 0}}
	rates, err := own.compare(ctx, d.name+", on distinct keys", columns, 1, func(c []*client) (figures, error) {
		many, errMany := l.cycleRate(ctx, c[0], 100)
		one, errOne := l.cycleRate(ctx, c[0], 1)
		return figures{many, one}, errors.Join(errMany, errOne)
	})
	if err != nil {
		return err
	}
	if rates.hasPeers() {
		wantAtLeast("100 goroutines, to the lease table", rates[0][0]/rates[1][0], 2)
		wantAtLeast("one goroutine, to the lease table", rates[0][1]/rates[1][1], 0.7)
	}
	return l.waitingIn(ctx, d, db)
}
