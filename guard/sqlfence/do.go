package sqlfence

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"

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
		Transact: func(ctx context.Context, lease *dlock.Lease, fn func(*sql.Tx) error) error {
			return transact(ctx, db, func(tx *sql.Tx) error {
				if err := d.Check(ctx, fencedtx.Unused{Tx: tx}, lease); err != nil {
					return err
				}
				return fn(tx)
			})
		},
		Nest: inSavepoint,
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

func inSavepoint(ctx context.Context, tx *sql.Tx, fn func(*sql.Tx) error) (err error) {
	savepoint := "SAVEPOINT dlock_" + rand.Text()
	if _, err := tx.ExecContext(ctx, savepoint); err != nil {
		return err
	}
	succeeded := false
	defer func() {
		if succeeded {
			return
		}
		if _, failed := tx.ExecContext(context.WithoutCancel(ctx), "ROLLBACK TO "+savepoint); failed != nil {
			err = errors.Join(err, failed, tx.Rollback()) // or the outer call could commit half of fn's writes
		}
	}()
	err = fn(tx)
	succeeded = err == nil
	return err
}
