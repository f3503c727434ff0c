package sqlfence

import (
	"context"
	"database/sql"
	"errors"

	"github.com/go-dlock/dlock"
)

// A version changes with every transaction that checks its key. It is zero if none has.
type version struct{ token, usedAt int64 }

// checkSnapshot locks the rows of keys, and fails if tx cannot see their latest
// versions, since it would miss what was written with them too.
//
// MySQL fixes what a transaction sees at its first read without a lock, and lets
// it write on that basis. PostgreSQL and SQLite refuse such a write themselves.
func (q *queries) checkSnapshot(ctx context.Context, tx Tx, keys []string) error {
	seen, err := q.peek(ctx, tx, keys)
	if err != nil {
		return err
	}
	for _, key := range keys {
		if _, err := tx.ExecContext(ctx, q.lockRow, []byte(key)); err != nil {
			return err
		}
	}
	for _, key := range keys {
		latest, err := readVersion(ctx, tx, q.version+q.forUpdate, key)
		visible, peeked := seen[key]
		if err == nil && (!peeked || visible != latest) { // if tx has no snapshot yet, the change is no harm
			visible, err = readVersion(ctx, tx, q.version, key)
		}
		if err != nil {
			return err
		}
		if visible != latest {
			return &dlock.Error{Op: "fence", Key: key, Err: ErrSnapshot}
		}
	}
	return nil
}

// peek returns the versions that tx sees, and leaves a new transaction without a
// snapshot, because it may have other locks to wait for. Rolling back to a
// savepoint from before InnoDB's first statement discards the snapshot.
func (q *queries) peek(ctx context.Context, tx Tx, keys []string) (seen map[string]version, err error) {
	if _, err := tx.ExecContext(ctx, "SAVEPOINT dlock_peek"); err != nil {
		return nil, ctx.Err() // MySQL cannot prepare it, as GORM's PrepareStmt would. The check is sound without
	}
	seen = make(map[string]version)
	for _, key := range keys {
		seen[key], err = readVersion(ctx, tx, q.version, key)
		if err != nil {
			return nil, err
		}
	}
	_, err = tx.ExecContext(ctx, "ROLLBACK TO SAVEPOINT dlock_peek")
	return seen, err
}

func readVersion(ctx context.Context, tx Tx, query, key string) (v version, err error) {
	err = scan(tx.QueryRowContext(ctx, query, []byte(key)), &v.token, &v.usedAt)
	if errors.Is(err, sql.ErrNoRows) {
		return version{}, nil
	}
	return v, err
}

// isSerializationFailure reports whether PostgreSQL has refused a write from an early snapshot.
func isSerializationFailure(err error) bool {
	var coded interface{ SQLState() string }
	return errors.As(err, &coded) && coded.SQLState() == "40001"
}
