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
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/go-dlock/dlock/driver"
)

// maxRedials is how many broken connections one call goes through: those that
// are reserved, and one from the pool.
const maxRedials = reserved + 1

// maxExtension is how much longer a reserved connection is given, if it could not be replaced.
const maxExtension = 30 * time.Second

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

// Call runs fn on a connection from source or, if that is nil, from the pool.
// It runs fn again after a conflict or a broken connection. repeated means that a
// statement of an earlier run went unanswered, and may have run or may yet.
//
// The error matches driver.ErrUnavailable, and ctx's if that has ended.
func (db *DB) Call(ctx context.Context, source Source, fn func(*Session) error) (repeated bool, _ error) {
	if source == nil {
		source = fromPool{db.pool}
	}
	limited, cancel := context.WithTimeout(ctx, db.timeout)
	defer cancel()
	for redials, pause := 0, time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		sent, err := db.attempt(ctx, limited, source, fn)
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
	if !sent && isFull(db.pool) {
		return fmt.Errorf("%w: all %d connections of the pool were in use for %v", driver.ErrUnavailable, db.pool.Stats().InUse, db.timeout)
	}
	if kind == conflict {
		return &failure{kind, last}
	}
	return fmt.Errorf("%w: the database has not answered in %v; it may be down, or another session may have locked %s", driver.ErrUnavailable, db.timeout, db.table.Name)
}

// attempt reports whether it got as far as a connection. limited is ctx with the call's time limit.
func (db *DB) attempt(ctx, limited context.Context, source Source, fn func(*Session) error) (connected bool, err error) {
	l, err := source.lend(limited)
	if err != nil {
		return false, err
	}
	s := &Session{ctx: limited, conn: l.conn}
	if l.isReserved {
		var stop func()
		s.ctx, stop = db.extended(ctx, limited)
		defer stop()
	}
	s.Dialect, err = db.prepare(s)
	if err == nil {
		// PostgreSQL reports success for a commit that was cancelled while it waited for a standby.
		err = cmp.Or(fn(s), s.ctx.Err())
	}
	kind := kindOf(err)
	l.giveBack(kind != broken && kind != readOnly) // after a failover, a new connection may find the new primary
	return true, err
}

// extended returns a context that ends with limited, or later while the pool is
// full. A statement that is cancelled costs its connection, whose place would
// then go to one of the application's waiters.
func (db *DB) extended(ctx, limited context.Context) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	forget := context.AfterFunc(limited, func() {
		for end := time.Now().Add(maxExtension); ctx.Err() == nil && isFull(db.pool) && time.Now().Before(end); {
			time.Sleep(100 * time.Millisecond)
		}
		cancel()
	})
	return ctx, func() {
		forget()
		cancel()
	}
}
