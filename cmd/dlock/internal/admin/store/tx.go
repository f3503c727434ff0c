package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"strings"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/go-dlock/dlock"
)

// maxDeadlocks is how often a transaction is run before its deadlocks count as an outage.
const maxDeadlocks = 5

// A Tx is a transaction under way. Each of its statements sees all that has
// been committed, so a decision needs a lock or a conditional write behind it.
type Tx struct {
	session
	forUpdate string
	sql       *sqlx.Tx
}

// Update runs change in a transaction, and again if that ends in a deadlock.
func (s *Store) Update(ctx context.Context, change func(*Tx) error) (err error) {
	for range maxDeadlocks {
		if err = s.attempt(ctx, change); !errors.Is(err, errDeadlock) {
			break
		}
	}
	return err
}

// Fenced is like Update, unless the database has seen a later holder of any of lease's keys.
func (s *Store) Fenced(ctx context.Context, lease *dlock.Lease, change func(*Tx) error) error {
	return s.Update(ctx, func(tx *Tx) error {
		if err := s.fence.Check(tx.ctx, tx.sql, lease); err != nil {
			return classify(err)
		}
		return change(tx)
	})
}

// attempt heeds ctx once, before the commit. Interrupting that would leave the
// caller unsure whether the change was made.
func (s *Store) attempt(ctx context.Context, change func(*Tx) error) error {
	steady, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.timeout)
	defer cancel()
	tx, err := s.writes.BeginTxx(steady, &sql.TxOptions{Isolation: s.isolation})
	if err != nil {
		return classify(err)
	}
	defer func() { _ = tx.Rollback() }() // after a commit it does nothing
	if err := cmp.Or(change(&Tx{session{ctx: steady, db: tx}, s.forUpdate, tx}), context.Cause(ctx)); err != nil {
		return err
	}
	return classify(tx.Commit())
}

// A session runs statements, in a transaction or outside one. They have "?" for
// each argument.
type session struct {
	ctx     context.Context
	db      sqlx.ExtContext
	timeout time.Duration // for each, unless ctx has the limit
}

func (s *Store) read(ctx context.Context) session { return session{ctx, s.reads, s.timeout} }

func (s session) run(statement func(context.Context) error) error {
	if s.timeout == 0 {
		return classify(statement(s.ctx))
	}
	ctx, cancel := context.WithTimeout(s.ctx, s.timeout)
	defer cancel()
	return classify(statement(ctx))
}

func one[T any](s session, query string, args ...any) (row T, err error) {
	err = s.run(func(ctx context.Context) error { return sqlx.GetContext(ctx, s.db, &row, s.db.Rebind(query), args...) })
	return row, err
}

func all[T any](s session, query string, args ...any) (rows []T, err error) {
	err = s.run(func(ctx context.Context) error {
		return sqlx.SelectContext(ctx, s.db, &rows, s.db.Rebind(query), args...)
	})
	return rows, err
}

// orMissing returns missing in place of the error for no rows.
func orMissing(err, missing error) error {
	if errors.Is(err, sql.ErrNoRows) {
		return missing
	}
	return err
}

func (tx *Tx) exec(statement string, args ...any) error {
	_, err := tx.change(statement, args...)
	return err
}

// change reports whether statement changed any row.
func (tx *Tx) change(statement string, args ...any) (changed bool, err error) {
	result, err := tx.sql.ExecContext(tx.ctx, tx.sql.Rebind(statement), args...)
	if err != nil {
		return false, classify(err)
	}
	rows, err := result.RowsAffected()
	return rows > 0, err
}

// placeholders returns n copies of group, with commas between them.
func placeholders(group string, n int) string { return group + strings.Repeat(", "+group, n-1) }
