// Package fencedtx orders a lock, a transaction and a fence, for sqlfence and gormfence.
package fencedtx

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"

	"github.com/go-dlock/dlock"
)

// A Database has transactions of type T.
type Database[T any] struct {
	Pool *sql.DB

	// Transact runs fn in a new transaction that lease fences, and commits it if fn returns nil.
	Transact func(ctx context.Context, lease *dlock.Lease, fn func(T) error) error

	// Nest runs fn inside outer, and undoes its writes unless it returns nil.
	Nest func(ctx context.Context, outer T, fn func(T) error) error
}

// An open is a call of Do that is under way. The context of its function carries it.
type open struct {
	tx     any          // a *sql.Tx or a *gorm.DB
	lease  *dlock.Lease // that fences tx
	nested sync.Mutex   // the calls inside take turns, since they share tx's savepoints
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
		return invalid("the locker, the database or the function is nil")
	}
	outer := db.enclosing(ctx)
	if outer != nil {
		outer.nested.Lock()
		defer outer.nested.Unlock()
	}
	lease, err := locker.Lock(ctx)
	if err != nil {
		return err
	}
	defer lease.Unlock() // after a fenced commit a loss does no harm, and a caller who heard of it would do the work again

	ctx = lease.Context(ctx)
	fencing := lease
	run := func(tx T) error {
		return fn(context.WithValue(ctx, openKey{db.Pool}, &open{tx: tx, lease: fencing}), tx)
	}
	if outer == nil {
		err = db.Transact(ctx, lease, run)
	} else {
		fencing = outer.lease
		err = db.join(ctx, outer, lease, run)
	}
	if lost := lease.Err(); err != nil && lost != nil && !errors.Is(err, lost) {
		return errors.Join(lost, err)
	}
	return err
}

// join shares outer's transaction. A second one would wait for ever for the rows that outer has locked.
func (db Database[T]) join(ctx context.Context, outer *open, lease *dlock.Lease, run func(T) error) error {
	for _, key := range lease.Keys() {
		if _, covered := outer.lease.TokenFor(key); !covered {
			return invalid(fmt.Sprintf("%.100q would be locked after the transaction began, and unlocked before it commits; "+
				"take all the keys in the outer call, with Multi", key))
		}
	}
	tx, sameKind := outer.tx.(T)
	if !sameKind {
		return invalid("calls of sqlfence and gormfence cannot share a transaction")
	}
	return db.Nest(ctx, tx, run)
}

func invalid(reason string) error {
	return &dlock.Error{Op: "fence", Err: fmt.Errorf("%w: %s", dlock.ErrInvalid, reason)}
}

// Unused marks a transaction that has run no statement yet, so that its check can
// leave out the test for an early snapshot.
type Unused struct{ Tx }

// A Tx is a sqlfence.Tx that can roll back.
type Tx interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
	Rollback() error
}
