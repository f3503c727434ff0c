// Package sqlfence makes a database refuse the transactions of a stale lease.
//
// No lease stops a paused process from writing late. So run each transaction that
// a lock protects through [Dialect.Do], or for GORM through package gormfence:
//
//	err := sqlfence.PostgreSQL.Do(ctx, client.Mutex("stock:42"), db, func(ctx context.Context, tx *sql.Tx) error {
//		// Read and write through tx.
//	})
//
// Its first step is [Dialect.Check], which raises the token that is stored for
// each of the lease's keys, or fails if that is higher already. The row stays
// locked until the transaction ends, so a later holder's transaction sees all of
// it or none. Checking only at the write would still lose updates.
//
// [Dialect.Install] creates the two tables. The package imports no SQL driver.
package sqlfence

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/internal/fencedtx"
)

var (
	// ErrStale means that a later holder has used the database. It matches
	// dlock.ErrLost too. The work may be tried again under a new lease. If the
	// cause is instead that the backend's tokens have fallen, the error says so.
	ErrStale = fmt.Errorf("%w: the database has seen a higher token", dlock.ErrLost)

	// ErrDomain means that the database has tokens of another backend, which
	// cannot be compared with the lease's. See [Dialect.Reset].
	ErrDomain = errors.New("the database is fenced by tokens of another domain")

	// ErrSnapshot means that the transaction began to read before it had the
	// lock, and would not see what another holder has written since.
	ErrSnapshot = errors.New("the transaction read before it had the lock, and its snapshot misses another holder's writes; " +
		"take the lock first and then begin, as sqlfence's and gormfence's Do do")
)

// A Tx is a transaction: a [*sql.Tx], or in GORM, tx.Statement.ConnPool. It
// must have a Rollback method too, which GORM's type does not declare.
type Tx interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// Check admits tx under lease, which must be exclusive. Call it before any read,
// in a transaction that began under the lock. If it fails it rolls tx back, so
// that nothing can be committed by mistake.
//
// The error matches dlock.ErrLost or dlock.ErrReleased if the lease is stale or
// has ended, [ErrDomain] if it is from another kind of backend, and [ErrSnapshot]
// if tx began too early.
func (d Dialect) Check(ctx context.Context, tx Tx, lease *dlock.Lease) error {
	transaction, ok := tx.(interface{ Rollback() error })
	if !ok {
		return fmt.Errorf("sqlfence: %w: a %T is not a transaction, and outside one a check protects nothing", dlock.ErrInvalid, tx)
	}
	err := d.check(ctx, tx, lease)
	if err != nil {
		_ = transaction.Rollback() // it may be over already
	}
	if errors.As(err, new(*dlock.Error)) {
		return err
	}
	return wrap("check", err)
}

func (d Dialect) check(ctx context.Context, tx Tx, lease *dlock.Lease) error {
	if lease == nil || !lease.Exclusive() {
		return fmt.Errorf("%w: only a lease on a mutex can fence, and this one is nil, shared or counted", dlock.ErrInvalid)
	}
	q, err := d.queries()
	if err != nil {
		return err
	}
	// Keys are sorted, so checks cannot deadlock.
	keys := lease.Keys()
	if _, unused := tx.(fencedtx.Unused); q.hidesConflicts && !unused {
		if err := q.checkSnapshot(ctx, tx, keys); err != nil {
			return explain(ctx, lease, err)
		}
	}
	for _, key := range keys {
		token, _ := lease.TokenFor(key)
		now := time.Now().Unix()
		if _, err := tx.ExecContext(ctx, q.raise, []byte(key), token, now, now, token, token); isSerializationFailure(err) {
			return &dlock.Error{Op: "fence", Key: key, Err: fmt.Errorf("%w: %w", ErrSnapshot, err)}
		} else if err != nil {
			return explain(ctx, lease, err)
		}
	}
	for _, key := range keys {
		if err := q.compare(ctx, tx, lease, key); err != nil {
			return explain(ctx, lease, err)
		}
	}
	return lease.Err()
}

// explain adds the loss of the lease, if that is what ended ctx.
func explain(ctx context.Context, lease *dlock.Lease, err error) error {
	if ctx.Err() != nil {
		return errors.Join(lease.Err(), err)
	}
	return err
}

func (q *queries) compare(ctx context.Context, tx Tx, lease *dlock.Lease, key string) error {
	var stored int64
	var domain string
	if err := scan(tx.QueryRowContext(ctx, q.read, []byte(key)), &stored, &domain); err != nil {
		return err
	}
	token, _ := lease.TokenFor(key)
	isNew := stored == 0
	if isNew { // or pruned, so the floor stands in for it
		if _, err := tx.ExecContext(ctx, q.adoptDomain, lease.TokenDomain()); err != nil {
			return err
		}
		if err := scan(tx.QueryRowContext(ctx, q.readFloor), &stored, &domain); err != nil {
			return err
		}
	}

	switch {
	case domain != lease.TokenDomain():
		return &dlock.Error{Op: "fence", Err: fmt.Errorf("%w: %q, and the lease's is %q; if the locks have moved for good, stop every "+
			`instance that uses the old backend, and run "dlock fence reset" or call Reset`, ErrDomain, domain, lease.TokenDomain())}
	case stored > token && haveFallen(lease, token, stored):
		return &dlock.Error{Op: "fence", Key: key, Err: fmt.Errorf("%w: %d, and the lease's is %d: %w", ErrStale, stored, token, fencedtx.ErrFallen)}
	case stored > token:
		return &dlock.Error{Op: "fence", Key: key, Err: fmt.Errorf("%w: %d, and the lease's is %d", ErrStale, stored, token)}
	case isNew:
		_, err := tx.ExecContext(ctx, q.set, token, domain, time.Now().Unix(), []byte(key))
		return err
	}
	return nil
}

// haveFallen reports whether a higher token cannot be a later holder's. One that follows
// the clock is then from the future, and ZooKeeper grants none while a lease is valid.
func haveFallen(lease *dlock.Lease, token, stored int64) bool {
	if lease.TokenDomain() == "clock" {
		return stored > max(token, time.Now().UnixMicro())+fencedtx.MaxLead.Microseconds()
	}
	return lease.Err() == nil
}

// scan reads a token and one more column. With PrepareStmt, GORM answers a query that it
// could not prepare with a zero Row, whose Scan would panic.
func scan[T int64 | string](row *sql.Row, token *int64, other *T) error {
	if *row == (sql.Row{}) {
		return errors.New("GORM could not prepare a query, and keeps the cause to itself; gormfence.Do needs no prepared statements")
	}
	return row.Scan(token, other)
}
