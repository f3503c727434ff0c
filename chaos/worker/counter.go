//go:build unix

package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"syscall"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/chaos/history"
	"github.com/go-dlock/dlock/chaos/plan"
	"github.com/go-dlock/dlock/guard/sqlfence"
)

func (w *worker) incrementing(db *sql.DB) act {
	return func(ctx context.Context, random *rand.Rand) {
		t := w.take(ctx, random, w.locks.Mutex(plan.Counter), exclusive)
		if t == nil {
			return
		}
		defer sleep(ctx, 10*moment(random))
		defer t.end()
		inc := &history.Increment{ID: rand.Uint64() >> 1, Worker: w.Worker, Called: history.Now()}
		w.record(history.Event{Increment: inc})
		err := w.increment(db, t.Lease, inc.ID)
		inc.Returned, inc.Committed, inc.Stale = history.Now(), err == nil, errors.Is(err, sqlfence.ErrStale)
		w.record(history.Event{Increment: inc})
		if err != nil && !errors.Is(err, dlock.ErrLost) {
			w.anomaly("the database, which is under no fault: %v", err)
		}
	}
}

// increment reads and then writes, so only the lock and the fence make it safe.
// It ignores the lease's context, as a paused process cannot help doing.
func (w *worker) increment(db *sql.DB, lease *dlock.Lease, id uint64) error {
	ctx := context.Background()
	w.freezeIfDue(plan.FreezeBeforeFence)
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // after a commit it does nothing
	if err := sqlfence.PostgreSQL.Check(ctx, tx, lease); err != nil {
		return err
	}
	var value int64
	if err := tx.QueryRowContext(ctx, `SELECT value FROM counter`).Scan(&value); err != nil {
		return err
	}
	w.freezeIfDue(plan.FreezeBeforeWrite)
	if _, err := tx.ExecContext(ctx, `WITH noted AS (INSERT INTO increments VALUES ($1, $2)) UPDATE counter SET value = $2`, int64(id), value+1); err != nil {
		return err
	}
	return tx.Commit()
}

func (w *worker) freezeIfDue(point string) {
	if due := w.freezeAt.Load(); due != nil && *due == point {
		w.freezeAt.Store(nil)
		fmt.Println(plan.Frozen)
		must(syscall.Kill(os.Getpid(), syscall.SIGSTOP))
		time.Sleep(10 * time.Millisecond) // the signal may reach this thread last
	}
}
