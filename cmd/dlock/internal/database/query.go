package database

import (
	"context"
	"database/sql"
	"errors"
	"strings"

	"github.com/jmoiron/sqlx"
)

// A Querier runs queries, which have "?" for each argument. It is a [*Tx], or what [DB.Read] returns.
type Querier interface {
	query(run func(context.Context, sqlx.ExtContext) error) error
}

// Read returns a Querier that is in no transaction.
func (db *DB) Read(ctx context.Context) Querier { return reader{ctx, db} }

type reader struct {
	ctx context.Context
	db  *DB
}

func (r reader) query(run func(context.Context, sqlx.ExtContext) error) error {
	ctx, cancel := context.WithTimeout(r.ctx, r.db.timeout)
	defer cancel()
	return classify(run(ctx, r.db.reads))
}

func (tx *Tx) query(run func(context.Context, sqlx.ExtContext) error) error {
	return classify(run(tx.ctx, tx.sql))
}

// One returns the first row that query selects. See [OrMissing] for when there is none.
func One[T any](q Querier, query string, args ...any) (row T, err error) {
	err = q.query(func(ctx context.Context, db sqlx.ExtContext) error {
		return sqlx.GetContext(ctx, db, &row, db.Rebind(query), args...)
	})
	return row, err
}

// All returns the rows that query selects.
func All[T any](q Querier, query string, args ...any) (rows []T, err error) {
	err = q.query(func(ctx context.Context, db sqlx.ExtContext) error {
		return sqlx.SelectContext(ctx, db, &rows, db.Rebind(query), args...)
	})
	return rows, err
}

// OrMissing returns missing in place of the error for no rows.
func OrMissing(err, missing error) error {
	if errors.Is(err, sql.ErrNoRows) {
		return missing
	}
	return err
}

// AfterEveryID sorts after any id, so it is the cursor of the first page of a list that has the newest first.
const AfterEveryID = "g"

// Placeholders returns n copies of group, with commas between them.
func Placeholders(group string, n int) string { return group + strings.Repeat(", "+group, n-1) }
