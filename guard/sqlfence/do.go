package sqlfence

import (
	"context"
	"database/sql"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/internal/fencedtx"
)

// Do takes the lock, begins a transaction, checks the fence, and runs fn. It
// commits if fn returns nil, otherwise rolls back, and only then unlocks. locker
// must be a mutex, or several.
//
// A nil result means that the transaction has committed. If the lock is lost
// first, fn's context ends, and the error matches dlock.ErrLost.
//
// A call with fn's context, on the same db, runs in a savepoint of the same
// transaction. It may name only keys that the outer call has.
func (d Dialect) Do(ctx context.Context, locker *dlock.Locker, db *sql.DB, fn func(ctx context.Context, tx *sql.Tx) error) error {
	return fencedtx.Database[*sql.Tx]{
		Pool: db,
		Transact: func(ctx context.Context, fn func(*sql.Tx, fencedtx.Tx) error) error {
			return transact(ctx, db, func(tx *sql.Tx) error { return fn(tx, tx) })
		},
		Check: func(ctx context.Context, tx fencedtx.Unused, lease *dlock.Lease) error {
			return d.Check(ctx, tx, lease)
		},
	}.Do(ctx, locker, fn)
}

func transact(ctx context.Context, db *sql.DB, fn func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // after a commit it does nothing
	if err := fn(tx); err != nil {
		return err
	}
	return tx.Commit()
}
