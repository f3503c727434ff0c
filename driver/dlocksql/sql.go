// Package dlocksql keeps locks in a table of PostgreSQL, MySQL, MariaDB or
// SQLite, through the application's own pool. It imports no SQL driver.
//
//	backend, err := dlocksql.New(db, nil)
//
// Locks are served in order of arrival, expire by the database's clock, and
// survive its restart. A failover keeps them only if the standby is synchronous.
// Nothing is kept in a session, so a pooler such as PgBouncer may stand in between.
package dlocksql

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/driverkit"
	"github.com/go-dlock/dlock/internal/sqlcall"
)

const (
	// callTimeout is how long the database has for one call.
	callTimeout = 3 * time.Second

	// maxBatch is the most operations, or keys, in one statement.
	maxBatch = 128
)

// Config holds a Backend's settings.
type Config struct {
	// NoCreate keeps the backend from creating its table. Run [Schema] yourself.
	NoCreate bool
}

// A Backend is a store of locks in one database.
type Backend struct {
	pool    *sql.DB
	db      *sqlcall.DB
	reserve *sqlcall.Reserve

	life  context.Context
	close func()

	changes, deletions, renewals *driverkit.Batcher[*op]
	waiting                      waitlist
	holders                      sync.Map     // with each *claim as a key
	usedAt                       atomic.Int64 // in Unix seconds
}

// New returns a backend on db, which it never closes. A nil cfg means the defaults.
// The table dlock_locks is created on first use.
//
// Until it is closed, the backend keeps two of db's connections for itself, so
// that leases are renewed while the application has taken all the others. A pool
// that allows fewer than three is therefore [driver.ErrInvalid].
func New(db *sql.DB, cfg *Config) (*Backend, error) {
	table, err := sqlcall.New(db, sqlcall.Locks, cmp.Or(cfg, &Config{}).NoCreate, callTimeout)
	if err == nil {
		err = table.CheckPool()
	}
	if err != nil {
		return nil, fmt.Errorf("dlocksql: %w", err)
	}
	life, end := context.WithCancel(context.Background())
	b := &Backend{pool: db, db: table, reserve: table.Reserve(), life: life, waiting: newWaitlist()}
	b.close = sync.OnceFunc(func() {
		end()
		b.reserve.Leave()
	})
	// Changes make one call at a time, so that a leave sees the waiters that joined
	// before it. A renewal waits for a connection no longer than one call takes.
	b.changes, b.deletions, b.renewals = b.newBatcher(1, b.writeAll), b.newBatcher(1, b.deleteRows), b.newBatcher(2, b.writeAll)
	go b.poll()
	return b, nil
}

// Schema returns the statements that create the tables of this package and of the
// guards, for a migration. dialect is "postgres", "mysql" or "sqlite", or GORM's or
// a driver's name for one of those.
func Schema(dialect string) ([]string, error) {
	d := sqlcall.DialectNamed(dialect)
	if d == "" {
		return nil, fmt.Errorf("dlocksql: %w: there is no dialect %.40q, only postgres, mysql and sqlite", driver.ErrInvalid, dialect)
	}
	return slices.Concat(sqlcall.Locks.Schema(d), sqlcall.Records.Schema(d)), nil
}

// Claim implements [driver.Backend].
func (b *Backend) Claim(req driver.Request) (driver.Claim, error) {
	if b.life.Err() != nil {
		return nil, driver.ErrClosed
	}
	if err := b.db.CheckPool(); err != nil { // it may have been made smaller since
		return nil, err
	}
	b.usedAt.Store(time.Now().Unix())
	return &claim{backend: b, req: req, id: cmp.Or(req.Ticket, rand.Text()), news: make(chan sighting, 1)}, nil
}

// Close gives the backend's connections back to the pool.
func (b *Backend) Close() error {
	b.close()
	return nil
}

// PoolStats implements [driver.Pooled]. A *sql.DB counts no hits, misses or timeouts.
func (b *Backend) PoolStats() driver.PoolStats {
	stats := b.pool.Stats()
	return driver.PoolStats{InUse: stats.InUse, Idle: stats.Idle, Waited: stats.WaitDuration}
}

// call runs fn on a reserved connection, for no longer than the backend lives.
func (b *Backend) call(fn func(*sqlcall.Session) error) (repeated bool, err error) {
	repeated, err = b.db.Call(b.life, b.reserve, fn)
	if err != nil && b.life.Err() != nil {
		return repeated, driver.ErrClosed
	}
	return repeated, err
}
