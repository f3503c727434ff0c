package database

import (
	"cmp"
	"context"
	"database/sql"
	"errors"

	"github.com/jmoiron/sqlx"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/internal/fencedtx"
)

// maxDeadlocks is how often a transaction is run before its deadlocks count as an outage.
const maxDeadlocks = 5

// A Tx is a transaction under way. Each of its statements sees all that has
// been committed, so a decision needs a lock or a conditional write behind it.
type Tx struct {
	// ForUpdate ends a query that must lock its rows. It is empty on SQLite, which has one writer at a time.
	ForUpdate string

	ctx context.Context
	sql *sqlx.Tx
}

// Update runs change in a transaction, and again if that ends in a deadlock.
func (db *DB) Update(ctx context.Context, change func(*Tx) error) (err error) {
	for range maxDeadlocks {
		err = db.attempt(ctx, change)
		if !errors.Is(err, errDeadlock) {
			break
		}
	}
	db.noteFailure(err)
	return err
}

// Fenced is like Update, unless the database has seen a later holder of any of lease's keys.
func (db *DB) Fenced(ctx context.Context, lease *dlock.Lease, change func(*Tx) error) error {
	return db.Update(ctx, func(tx *Tx) error {
		if err := db.fence.Check(tx.ctx, fencedtx.Unused{Tx: tx.sql}, lease); err != nil {
			return classify(err)
		}
		return change(tx)
	})
}

// attempt checks ctx only once, just before the commit. If ctx could interrupt
// the commit, the caller would not know whether the change was made.
func (db *DB) attempt(ctx context.Context, change func(*Tx) error) error {
	txCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), db.timeout)
	defer cancel()
	tx, err := db.writes.BeginTxx(txCtx, &sql.TxOptions{Isolation: db.isolation})
	if err != nil {
		return classify(err)
	}
	defer func() { _ = tx.Rollback() }() // after a commit it does nothing
	if db.limitTx != "" {
		if _, err := tx.ExecContext(txCtx, db.limitTx); err != nil {
			return classify(err)
		}
	}
	if err := cmp.Or(change(&Tx{db.forUpdate, txCtx, tx}), context.Cause(ctx)); err != nil {
		return err
	}
	return classify(tx.Commit())
}

// Exec runs a statement.
func (tx *Tx) Exec(statement string, args ...any) error {
	_, err := tx.Change(statement, args...)
	return err
}

// Change is like Exec, and reports whether statement changed any row.
func (tx *Tx) Change(statement string, args ...any) (changed bool, err error) {
	result, err := tx.sql.ExecContext(tx.ctx, tx.sql.Rebind(statement), args...)
	if err != nil {
		return false, classify(err)
	}
	rows, err := result.RowsAffected()
	return rows > 0, err
}
