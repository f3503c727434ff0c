// Package sqlcall has what every use of a SQL database as a store shares: its
// tables, its clock, connections that are kept back, and naming a failure.
//
// Each statement commits by itself. A client that freezes or is cut off thus
// never leaves a row locked, and a pooler or an isolation level changes nothing.
package sqlcall

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-dlock/dlock/driver"
)

// maxRedials is how many broken connections one call goes through: those that
// are reserved, and one from the pool.
const maxRedials = reserved + 1

// A DB is one table in a user's database.
type DB struct {
	pool     *sql.DB
	table    Table
	noCreate bool
	timeout  time.Duration

	dialect   atomic.Pointer[Dialect]
	ready     atomic.Bool // the table is known to exist
	preparing chan struct{}
}

// New does no I/O. Each call gets timeout.
func New(pool *sql.DB, table Table, noCreate bool, timeout time.Duration) (*DB, error) {
	if pool == nil {
		return nil, fmt.Errorf("%w: the database is nil", driver.ErrInvalid)
	}
	return &DB{pool: pool, table: table, noCreate: noCreate, timeout: timeout, preparing: make(chan struct{}, 1)}, nil
}

// Call runs fn on a connection from reserve or, if that is nil, from the pool.
// It runs fn again after a conflict or a broken connection. repeated means that a
// statement of an earlier run went unanswered, and may have run or may yet.
//
// The error matches driver.ErrUnavailable, and ctx's if that has ended.
func (db *DB) Call(ctx context.Context, reserve *Reserve, fn func(*Session) error) (repeated bool, _ error) {
	limited, cancel := context.WithTimeout(ctx, db.timeout)
	defer cancel()
	for redials, pause := 0, time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		sent, err := db.attempt(limited, reserve, fn)
		if err == nil {
			return repeated, nil
		}
		kind := kindOf(err)
		repeated = repeated || (sent && kind == broken)
		switch {
		case ctx.Err() != nil:
			return repeated, fmt.Errorf("%w: %w", driver.ErrUnavailable, ctx.Err())
		case limited.Err() != nil:
			return repeated, db.timedOut(sent, kind, err)
		case kind == missing && !db.noCreate && db.ready.Swap(false): // it was dropped
		case kind == conflict:
			time.Sleep(rand.N(pause))
		case (kind == broken || kind == readOnly) && sent && redials < maxRedials:
			redials++
		default:
			return repeated, &failure{kind, err}
		}
	}
}

func (db *DB) timedOut(sent bool, kind kind, last error) error {
	if stats := db.pool.Stats(); !sent && stats.MaxOpenConnections > 0 && stats.InUse >= stats.MaxOpenConnections {
		return fmt.Errorf("%w: all %d connections of the pool were in use for %v", driver.ErrUnavailable, stats.InUse, db.timeout)
	}
	if kind == conflict {
		return &failure{kind, last}
	}
	return fmt.Errorf("%w: the database has not answered in %v; it may be down, or another session may have locked %s", driver.ErrUnavailable, db.timeout, db.table.Name)
}

// attempt reports whether it got as far as a connection.
func (db *DB) attempt(ctx context.Context, reserve *Reserve, fn func(*Session) error) (connected bool, err error) {
	var conn *sql.Conn
	if reserve != nil {
		conn, err = reserve.take(ctx)
	} else {
		conn, err = db.pool.Conn(ctx)
	}
	if err != nil {
		return false, err
	}
	s := &Session{ctx: ctx, conn: conn}
	s.Dialect, err = db.prepare(s)
	if err == nil {
		// PostgreSQL reports success for a commit that was cancelled while it waited for a standby.
		err = cmp.Or(fn(s), ctx.Err())
	}
	kind := kindOf(err)
	if isFit := err == nil || (kind != broken && kind != readOnly); !isFit { // after a failover, a new connection may find the new primary
		discard(conn)
		reserve.replace()
	} else if reserve != nil {
		reserve.put(conn)
	} else {
		_ = conn.Close() // it goes back to the pool
	}
	return true, err
}

// prepare finds out what the database is and, if it lacks the table, creates that.
func (db *DB) prepare(s *Session) (Dialect, error) {
	if db.ready.Load() {
		return *db.dialect.Load(), nil
	}
	select {
	case db.preparing <- struct{}{}:
		defer func() { <-db.preparing }()
	case <-s.ctx.Done():
		return "", s.ctx.Err()
	}
	if db.ready.Load() {
		return *db.dialect.Load(), nil
	}
	d, err := detect(s)
	if err != nil {
		return "", err
	}
	// It looks first, since a user without the right to create may not even ask to.
	_, err = s.Exec("SELECT name FROM " + db.table.Name + " WHERE 1 = 0")
	if err != nil && kindOf(err) == missing && !db.noCreate {
		for _, statement := range db.table.Schema(d) {
			_, err = s.Exec(statement)
			if err != nil {
				break
			}
		}
		if err != nil && kindOf(err) == refused {
			err = fmt.Errorf("%s %s: %w", db.table.Name, createYourself, err)
		}
	}
	if err == nil {
		db.dialect.Store(&d)
		db.ready.Store(true)
	}
	return d, err
}

// detect refuses a database whose statements would not be seen by other processes.
func detect(s *Session) (Dialect, error) {
	version, err := s.Text("SELECT version()")
	switch {
	case err != nil && strings.Contains(err.Error(), "no such function"):
		file, err := s.Text("SELECT file FROM pragma_database_list WHERE name = 'main'")
		if err == nil && file == "" {
			err = unfit{errors.New("a SQLite database in memory is private to a connection or a process; use a file, or dlockmem")}
		}
		return SQLite, err
	case err != nil || strings.HasPrefix(version, "PostgreSQL"):
		return PostgreSQL, err
	case version == "" || version[0] < '0' || version[0] > '9':
		return "", unfit{fmt.Errorf("%.60q is not PostgreSQL, MySQL, MariaDB or SQLite", version)}
	}
	autocommit, err := s.Text("SELECT CAST(@@autocommit AS SIGNED)")
	if err == nil && autocommit != "1" {
		err = unfit{errors.New("autocommit is off, so nothing would be committed; add autocommit=1 to the DSN")}
	}
	return MySQL, err
}
