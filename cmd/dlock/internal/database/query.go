package database

import (
	"context"
	"database/sql"
	"errors"
	"strings"

	"github.com/jmoiron/sqlx"

	"github.com/go-dlock/dlock/guard/sqlfence"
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

// Lookup is [One] for a query by a unique key that every request makes. On SQLite, parsing
// it and watching ctx would each take longer than the reading, which waits for no writer.
func Lookup[T any](ctx context.Context, db *DB, query, key string) (row T, _ error) {
	if db.fence != sqlfence.SQLite {
		return One[T](db.Read(ctx), query, key)
	}
	ctx = context.WithoutCancel(ctx)
	stmt, found := db.lookups.Load(query)
	if !found {
		prepared, err := db.reads.PreparexContext(ctx, query)
		if err != nil {
			return row, classify(err)
		}
		stmt, _ = db.lookups.LoadOrStore(query, prepared)
	}
	err := stmt.(*sqlx.Stmt).GetContext(ctx, &row, key)
	return row, classify(err)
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
