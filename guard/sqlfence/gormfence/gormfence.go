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
	"fmt"

	"gorm.io/gorm"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/guard/sqlfence"
	"github.com/go-dlock/dlock/internal/fencedtx"
)

var (
	errNoDatabase    = invalid("the database is nil")
	errInTransaction = invalid("db is a transaction, which began before the lock and would commit after it; " +
		"pass the database itself or, inside another call of Do, that call's context")
)

func invalid(reason string) error {
	return &dlock.Error{Op: "fence", Err: fmt.Errorf("%w: %s", dlock.ErrInvalid, reason)}
}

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
		Transact: func(ctx context.Context, lease *dlock.Lease, fn func(*gorm.DB) error) error {
			return db.WithContext(ctx).Transaction(func(tx *gorm.DB) error {
				if err := sqlfence.Dialect(db.Name()).Check(ctx, unused(tx), lease); err != nil {
					return err
				}
				return fn(tx)
			})
		},
		Nest: func(ctx context.Context, outer *gorm.DB, fn func(*gorm.DB) error) error {
			return outer.WithContext(context.WithoutCancel(ctx)).Transaction(fn) // the savepoint is undone even if ctx ends
		},
	}
	if _, inTransaction := db.Statement.ConnPool.(gorm.TxCommitter); inTransaction && !database.Within(ctx) {
		return errInTransaction
	}
	if fn == nil {
		return invalid("the function is nil")
	}
	return database.Do(ctx, locker, func(ctx context.Context, tx *gorm.DB) error { return fn(ctx, tx.WithContext(ctx)) })
}

// unused returns the connection of a transaction that has just begun.
func unused(tx *gorm.DB) sqlfence.Tx {
	switch conn := tx.Statement.ConnPool.(type) {
	case *gorm.PreparedStmtTX: // whose rows panic if their query could not be prepared
		return fencedtx.Unused{Tx: conn.Tx}
	case fencedtx.Tx:
		return fencedtx.Unused{Tx: conn}
	default:
		return conn // the check refuses it
	}
}
