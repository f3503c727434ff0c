// Package gormfence is package sqlfence for GORM. One call takes a lock, runs a
// transaction that a stale holder cannot commit, and unlocks:
//
//	err := gormfence.Do(ctx, client.Mutex("stock:42"), db, func(ctx context.Context, tx *gorm.DB) error {
//		// Read and write through tx.
//	})
//
// It works on PostgreSQL, MySQL, MariaDB and SQLite, once [Install] has run.
package gormfence

import (
	"context"

	"gorm.io/gorm"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/guard/sqlfence"
	"github.com/go-dlock/dlock/internal/fencedtx"
)

var (
	errNoDatabase    = fencedtx.Invalid("the database is nil")
	errInTransaction = fencedtx.Invalid("db is a transaction, which began before the lock and would commit after it; " +
		"pass the database itself or, inside another call of Do, that call's context")
)

// Install creates the fence's two tables, as [sqlfence.Dialect.Install] does.
func Install(ctx context.Context, db *gorm.DB) error {
	if db == nil {
		return errNoDatabase
	}
	pool, err := db.DB()
	if err != nil {
		return err
	}
	return sqlfence.Dialect(db.Name()).Install(ctx, pool)
}

// Do is [sqlfence.Dialect.Do] for GORM. fn's tx has fn's context.
//
// db must not be a transaction, unless ctx is that of an outer call of Do.
func Do(ctx context.Context, locker *dlock.Locker, db *gorm.DB, fn func(ctx context.Context, tx *gorm.DB) error) error {
	if db == nil {
		return errNoDatabase
	}
	pool, err := db.DB()
	if err != nil {
		return err
	}
	database := fencedtx.Database[*gorm.DB]{
		Pool: pool,
		Transact: func(ctx context.Context, fn func(*gorm.DB, fencedtx.Tx) error) error {
			return db.WithContext(ctx).Transaction(func(tx *gorm.DB) error {
				switch conn := tx.Statement.ConnPool.(type) {
				case *gorm.PreparedStmtTX: // whose rows panic if their query could not be prepared
					return fn(tx, conn.Tx)
				case fencedtx.Tx:
					return fn(tx, conn)
				default:
					return gorm.ErrInvalidTransaction
				}
			})
		},
		Check: func(ctx context.Context, tx fencedtx.Unused, lease *dlock.Lease) error {
			return sqlfence.Dialect(db.Name()).Check(ctx, tx, lease)
		},
	}
	if _, inTransaction := db.Statement.ConnPool.(gorm.TxCommitter); inTransaction && !database.Within(ctx) {
		return errInTransaction
	}
	if fn == nil {
		return fencedtx.Invalid("the function is nil")
	}
	return database.Do(ctx, locker, func(ctx context.Context, tx *gorm.DB) error { return fn(ctx, tx.WithContext(ctx)) })
}
