package sqlfence

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-dlock/dlock"
)

// Schema returns the statements that [Dialect.Install] runs, for a migration tool.
func (d Dialect) Schema() []string {
	if q, err := d.queries(); err == nil {
		return slices.Clone(q.schema)
	}
	return nil
}

// Install creates the tables dlock_fences and dlock_fence_state, unless they
// exist. Several instances may call it at once.
func (d Dialect) Install(ctx context.Context, db *sql.DB) error {
	q, err := d.queries()
	if err == nil && q.takeTurns != "" {
		err = execTogether(ctx, db, slices.Concat([]string{q.takeTurns}, q.schema))
	} else if err == nil {
		for _, statement := range q.schema {
			_, err = db.ExecContext(ctx, statement)
			if err != nil {
				break
			}
		}
	}
	return wrap("install", err)
}

// Reset forgets every token and their domain, for a move to a backend whose
// tokens do not follow on from the old one's, or after they have fallen. It would also admit a stale
// holder of the old backend, so stop all of those first, and any pruning.
func (d Dialect) Reset(ctx context.Context, db *sql.DB) error {
	return wrap("reset", execTogether(ctx, db, []string{"DELETE FROM dlock_fences", "DELETE FROM dlock_fence_state"}))
}

const pruneBatch = 500

// Prune deletes the rows of keys that no transaction has used for unusedFor,
// and returns how many. It is safe beside any check: it first raises a floor, which
// then stands in for every missing row. For that it waits for open transactions
// that have checked a new key, and in MySQL further new keys wait behind it.
//
// A lease that is older than a pruned row may be refused, though valid, on a key
// that has no row. So make unusedFor longer than any lease is held.
func (d Dialect) Prune(ctx context.Context, db *sql.DB, unusedFor time.Duration) (deleted int64, err error) {
	q, err := d.queries()
	if err == nil && unusedFor < time.Second {
		err = fmt.Errorf("%w: an age of %v is under a second", dlock.ErrInvalid, unusedFor)
	}
	cutoff := time.Now().Add(-unusedFor).Unix()
	for after := []byte{}; err == nil; {
		var old batch
		old, err = q.nextBatch(ctx, db, after, cutoff)
		if len(old.names) == 0 || err != nil {
			break
		}
		var n int64
		n, err = q.delete(ctx, db, old, cutoff)
		deleted, after = deleted+n, old.names[len(old.names)-1]
	}
	return deleted, wrap("prune", err)
}

// A batch is rows to prune, in order.
type batch struct {
	names   [][]byte
	highest int64 // of their tokens
}

func (q *queries) nextBatch(ctx context.Context, db *sql.DB, after []byte, cutoff int64) (b batch, err error) {
	rows, err := db.QueryContext(ctx, q.findOld, after, cutoff, time.Now().UnixMicro()) // a token from the future would put the floor above other keys
	if err != nil {
		return b, err
	}
	defer rows.Close()
	for rows.Next() {
		var name []byte
		var token int64
		if err := rows.Scan(&name, &token); err != nil {
			return b, err
		}
		b.names, b.highest = append(b.names, name), max(b.highest, token)
	}
	return b, rows.Err()
}

// delete commits the floor first, and spares a row that has been used meanwhile.
func (q *queries) delete(ctx context.Context, db *sql.DB, b batch, cutoff int64) (int64, error) {
	if _, err := db.ExecContext(ctx, q.raiseFloor, b.highest, b.highest); err != nil {
		return 0, err
	}
	args := []any{cutoff, b.highest}
	for _, name := range b.names {
		args = append(args, name)
	}
	result, err := db.ExecContext(ctx, q.bind("DELETE FROM dlock_fences WHERE used_at < ? AND token <= ? AND name IN (?"+strings.Repeat(", ?", len(b.names)-1)+")"), args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

func execTogether(ctx context.Context, db *sql.DB, statements []string) error {
	return transact(ctx, db, func(tx *sql.Tx) error {
		for _, statement := range statements {
			if _, err := tx.ExecContext(ctx, statement); err != nil {
				return err
			}
		}
		return nil
	})
}

func wrap(op string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("sqlfence: %s: %w", op, err)
}
