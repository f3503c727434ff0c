// Package database opens and migrates the admin service's SQLite, PostgreSQL or
// MySQL database, and runs queries and transactions in it.
package database

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/cmd/dlock/internal/sqlurl"
	"github.com/go-dlock/dlock/guard/sqlfence"
)

// The defaults of [Config].
const (
	DefaultPoolSize = 20
	DefaultTimeout  = 5 * time.Second
)

// Config says which database to open, and how.
type Config struct {
	Source   string        // a path or a URL
	PoolSize int           // the most connections
	Timeout  time.Duration // for a query or a transaction, and the wait for its connection
	FileLock FileLock
}

// A DB is an open database, which processes can share.
type DB struct {
	*dialect
	fence   sqlfence.Dialect
	timeout time.Duration
	id      string
	limitTx string // the statement that each transaction starts with, if any

	reads, writes *sqlx.DB // the same, except on SQLite
	lookups       sync.Map // of *sqlx.Stmt, by their text; closing the pool closes them
	closers       []io.Closer

	writeFailed atomic.Bool            // see Ping
	fallenKey   atomic.Pointer[string] // see CheckFence
}

// Open opens a database, and creates or migrates its tables if need be. No error shows a password.
func Open(ctx context.Context, cfg Config) (*DB, error) {
	cfg.PoolSize = cmp.Or(cfg.PoolSize, DefaultPoolSize)
	db := &DB{timeout: cmp.Or(cfg.Timeout, DefaultTimeout)}
	open := db.openServer
	if sqlurl.IsFile(cfg.Source) {
		open = db.openFile
	}
	err := open(ctx, cfg)
	if err == nil {
		err = db.loadID(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func (db *DB) openServer(ctx context.Context, cfg Config) error {
	pool, kind, err := sqlurl.OpenWithin(cfg.Source, db.timeout)
	if err != nil {
		return fmt.Errorf("the database: %w", err)
	}
	pool.SetMaxOpenConns(cfg.PoolSize)
	pool.SetMaxIdleConns(cfg.PoolSize)
	pool.SetConnMaxLifetime(30 * time.Minute) // so that connections follow a name to a new primary
	db.fence, db.dialect, db.closers = kind, dialects[kind], []io.Closer{pool}
	db.limitTx = sqlurl.LimitTransaction(cfg.Source, db.timeout)
	db.reads = sqlx.NewDb(pool, db.driver)
	db.writes = db.reads
	if _, err := One[int](db.Read(ctx), "SELECT 1"); err != nil {
		return err
	}
	return db.migrateServer(ctx, cfg.Source)
}

const selectID = `SELECT id FROM dlock_shop`

// loadID reads the database's id. On the first start it adds the row that holds it,
// with the shop's default settings, unless another instance gets there first.
func (db *DB) loadID(ctx context.Context) (err error) {
	err = db.Update(ctx, func(tx *Tx) error {
		return tx.Exec(`INSERT INTO dlock_shop (one, id, unpaid_minutes, history_days, audit_days, queued_ever)
			SELECT 1, ?, 30, 30, 365, 0 FROM (SELECT COUNT(*) AS n FROM dlock_shop) AS shops WHERE n = 0`, api.NewID())
	})
	if err == nil || errors.Is(err, api.ErrExists) {
		db.id, err = One[string](db.Read(ctx), selectID)
	}
	return err
}

// ID is the same for all who share the database, and for nobody else.
func (db *DB) ID() string { return db.id }

// Close closes the database.
func (db *DB) Close() (err error) {
	for _, c := range db.closers {
		err = errors.Join(err, c.Close())
	}
	return err
}
