package database

import (
	"context"
	"fmt"
	"time"
)

// deleteBatch keeps each transaction short, so that other writers get their turns in between.
const deleteBatch = 500

// DeleteInBatches deletes the rows of table whose ids query selects, and returns
// how many. query must have no LIMIT.
func (db *DB) DeleteInBatches(ctx context.Context, table, query string, args ...any) (deleted int64, _ error) {
	for {
		ids, err := All[string](db.Read(ctx), fmt.Sprint(query, " LIMIT ", deleteBatch), args...)
		if err != nil || len(ids) == 0 {
			return deleted, err
		}
		batch := make([]any, len(ids))
		for i, id := range ids {
			batch[i] = id
		}
		err = db.Update(ctx, func(tx *Tx) error {
			return tx.Exec(`DELETE FROM `+table+` WHERE id IN (`+Placeholders("?", len(ids))+`)`, batch...)
		})
		if err != nil {
			return deleted, err
		}
		deleted += int64(len(ids))
	}
}

// PruneFences deletes the fencing rows of the locks that have not been used for so long.
func (db *DB) PruneFences(ctx context.Context, unusedFor time.Duration) (int64, error) {
	deleted, err := db.fence.Prune(ctx, db.writes.DB, unusedFor)
	return deleted, classify(err)
}
