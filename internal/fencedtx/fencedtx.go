// Package fencedtx orders a lock, a transaction and a fence, for sqlfence and gormfence.
package fencedtx

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/go-dlock/dlock"
)

// MaxLead is how far a token may be ahead of a client's clock while the store's agrees with that.
const MaxLead = 10 * time.Second

// ErrFallen goes with sqlfence.ErrStale when no later holder can have the higher token.
var ErrFallen = errors.New(`the lock store's tokens have fallen, as after a loss of data; if new leases fail too, stop every instance, and run "dlock fence reset" or call Reset`)

// A Tx is a sqlfence.Tx that can roll back.
type Tx interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
	Rollback() error
}

// Unused marks a transaction that has run no statement yet, so that its check can
// leave out the test for an early snapshot.
type Unused struct{ Tx }

// A Database gives its users transactions of type T.
type Database[T any] struct {
	Pool *sql.DB

	// Transact runs fn in a new transaction, in both its forms, and commits it if fn returns nil.
	Transact func(ctx context.Context, fn func(T, Tx) error) error

	Check func(ctx context.Context, tx Unused, lease *dlock.Lease) error
}

// An open is a call of Do that is under way. The context of its function carries it.
type open struct {
	given any // a *sql.Tx or a *gorm.DB
	tx    Tx
	lease *dlock.Lease  // that fences tx
	turn  chan struct{} // for the calls inside, since they share tx's savepoints
}

type openKey struct{ pool *sql.DB }

// Within reports whether ctx is that of a call of Do on the same pool.
func (db Database[T]) Within(ctx context.Context) bool { return db.enclosing(ctx) != nil }

func (db Database[T]) enclosing(ctx context.Context) *open {
	if outer, found := ctx.Value(openKey{db.Pool}).(*open); found {
		if _, carried := dlock.FromContext(ctx, outer.lease.Keys()[0]); carried && !errors.Is(outer.lease.Err(), dlock.ErrReleased) {
			return outer
		}
	}
	return nil
}

// Do locks, runs fn in a fenced transaction, commits, and unlocks.
func (db Database[T]) Do(ctx context.Context, locker *dlock.Locker, fn func(context.Context, T) error) error {
	if locker == nil || db.Pool == nil || fn == nil {
		return Invalid("the locker, the database or the function is nil")
	}
	outer := db.enclosing(ctx)
	if outer != nil {
		select {
		case outer.turn <- struct{}{}:
			defer func() { <-outer.turn }()
		case <-ctx.Done():
			return &dlock.Error{Op: "fence", Err: fmt.Errorf("another call had the transaction: %w", context.Cause(ctx))}
		}
	}
	lease, err := locker.Lock(ctx)
	if err != nil {
		return err
	}
	defer lease.Unlock() // after a fenced commit a loss does no harm, and a caller who heard of it would do the work again

	ctx = lease.Context(ctx)
	run := func(given T, tx Tx, fencing *dlock.Lease) error {
		return fn(context.WithValue(ctx, openKey{db.Pool}, &open{given, tx, fencing, make(chan struct{}, 1)}), given)
	}
	if outer != nil {
		err = join(ctx, outer, lease, run)
	} else {
		err = db.Transact(ctx, func(given T, tx Tx) error {
			if err := db.Check(ctx, Unused{tx}, lease); err != nil {
				return err
			}
			return cmp.Or(run(given, tx, lease), ctx.Err()) // database/sql hears of the end a moment after fn, which may have stopped halfway
		})
	}
	if lost := lease.Err(); err != nil && lost != nil && !errors.Is(err, lost) {
		return errors.Join(lost, err)
	}
	return err
}

// join shares outer's transaction. A second one would wait for ever for the rows that outer has locked.
func join[T any](ctx context.Context, outer *open, lease *dlock.Lease, run func(T, Tx, *dlock.Lease) error) error {
	for _, key := range lease.Keys() {
		if _, covered := outer.lease.TokenFor(key); !covered {
			return Invalid(fmt.Sprintf("%.100q would be locked after the transaction began, and unlocked before it commits; "+
				"take all the keys in the outer call, with Multi", key))
		}
	}
	given, sameKind := outer.given.(T)
	if !sameKind {
		return Invalid("calls of sqlfence and gormfence cannot share a transaction")
	}
	return inSavepoint(ctx, outer.tx, func() error { return run(given, outer.tx, outer.lease) })
}

// inSavepoint undoes fn's writes unless it returns nil. GORM 1.25's own would
// give every level of nesting the same name.
func inSavepoint(ctx context.Context, tx Tx, fn func() error) (err error) {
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
	err = fn()
	succeeded = err == nil
	return err
}

// Invalid returns dlock.ErrInvalid with a reason.
func Invalid(reason string) error {
	return &dlock.Error{Op: "fence", Err: fmt.Errorf("%w: %s", dlock.ErrInvalid, reason)}
}
