// Package store keeps the admin service's records in SQLite, PostgreSQL or MySQL.
package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/go-dlock/dlock/cmd/dlock/internal/admin/model"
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
	Presence Presence
}

// A Store is an open database, which processes can share.
type Store struct {
	*dialect
	fence   sqlfence.Dialect
	timeout time.Duration
	shopID  string

	reads, writes *sqlx.DB // the same, except on SQLite
	closers       []io.Closer
}

// Open opens a database, and creates or migrates its tables if need be. No error shows a password.
func Open(ctx context.Context, cfg Config) (*Store, error) {
	cfg.PoolSize = cmp.Or(cfg.PoolSize, DefaultPoolSize)
	s := &Store{timeout: cmp.Or(cfg.Timeout, DefaultTimeout)}
	open := s.openServer
	if sqlurl.IsFile(cfg.Source) {
		open = s.openFile
	}
	err := open(ctx, cfg)
	if err == nil {
		err = s.findShop(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Store) openServer(ctx context.Context, cfg Config) error {
	db, kind, err := sqlurl.OpenWithin(cfg.Source, s.timeout)
	if err != nil {
		return fmt.Errorf("the database: %w", err)
	}
	db.SetMaxOpenConns(cfg.PoolSize)
	db.SetMaxIdleConns(cfg.PoolSize)
	db.SetConnMaxLifetime(30 * time.Minute) // so that connections follow a name to a new primary
	s.fence, s.dialect, s.closers = kind, dialects[kind], []io.Closer{db}
	s.reads = sqlx.NewDb(db, s.driver)
	s.writes = s.reads
	if _, err := one[int](s.read(ctx), "SELECT 1"); err != nil {
		return err
	}
	return s.migrateServer(ctx, cfg.Source)
}

// findShop makes the shop's row, unless another instance has.
func (s *Store) findShop(ctx context.Context) (err error) {
	d := model.DefaultSettings
	err = s.Update(ctx, func(tx *Tx) error {
		return tx.exec(`INSERT INTO dlock_shop (one, id, unpaid_minutes, history_days, audit_days, queued_ever)
			SELECT 1, ?, ?, ?, ?, 0 FROM (SELECT COUNT(*) AS n FROM dlock_shop) AS shops WHERE n = 0`, model.NewID(), d.UnpaidMinutes, d.HistoryDays, d.AuditDays)
	})
	if err == nil || errors.Is(err, model.ErrExists) {
		s.shopID, err = one[string](s.read(ctx), `SELECT id FROM dlock_shop`)
	}
	return err
}

// ShopID is the same for all who share the database, and for nobody else.
func (s *Store) ShopID() string { return s.shopID }

// NoteRedis records whether the shop has a Redis, and returns whether it had.
func (s *Store) NoteRedis(ctx context.Context, has bool) (had bool, err error) {
	if had, err = one[bool](s.read(ctx), `SELECT has_redis FROM dlock_shop`); err != nil || had == has {
		return had, err
	}
	return had, s.Update(ctx, func(tx *Tx) error { return tx.exec(`UPDATE dlock_shop SET has_redis = ?`, has) })
}

// Ping reads a table, which database/sql's own ping does not.
func (s *Store) Ping(ctx context.Context) error {
	_, err := s.Settings(ctx)
	return err
}

// Close closes the database.
func (s *Store) Close() (err error) {
	for _, c := range s.closers {
		err = errors.Join(err, c.Close())
	}
	return err
}
