package idempotency

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"sync"
	"time"

	"github.com/go-dlock/dlock/guard/internal/state"
	"github.com/go-dlock/dlock/internal/sqlcall"
)

// linger is how long connections stay reserved after the latest work, for the next.
const linger = 5 * time.Second

// NewSQL returns a store in db, which is PostgreSQL, MySQL, MariaDB or SQLite,
// without any I/O. A nil cfg means the defaults. The table dlock_records is created
// on first use, and pruned in the background. Work can use [StoreIn].
//
// While work runs, two of db's connections are kept for renewals, the same two as
// dlocksql keeps. A pool that allows fewer than three is dlock.ErrInvalid.
func NewSQL(db *sql.DB, cfg *Config) (*Store, error) {
	table, err := state.NewSQL(guard, db, cmp.Or(cfg, &Config{}).NoCreate, 2*time.Second)
	if err != nil {
		return nil, err
	}
	if err := table.CheckPool(); err != nil {
		return nil, fmt.Errorf("%s: %w", guard, err)
	}
	return newStore(table, cfg)
}

// keepReserve has connections reserved now, before the work can take them all, and until a while after done is called.
func keepReserve(table *state.SQL) (done func()) {
	reserve := table.Reserve()
	return func() { time.AfterFunc(linger, reserve.Leave) }
}

// A Tx is a transaction: a [*sql.Tx], or in GORM, tx.Statement.ConnPool. It must have a Rollback method too.
type Tx interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
}

// StoreIn stores the result of the work that was given ctx in the work's own
// transaction, so that the two commit together or not at all. The store must be
// from [NewSQL], on tx's database. Under the middleware, use its StoreResponseIn.
//
// If tx commits, repeats get result, whatever the work then returns and even if
// its process dies. If not, the key is usable again. The error matches
// dlock.ErrLost if a repeat may be running, and tx is rolled back on any error.
func StoreIn(ctx context.Context, tx Tx, result []byte) error {
	transaction, ok := tx.(interface{ Rollback() error })
	if !ok {
		return state.Invalid(guard, fmt.Sprintf("a %T is not a transaction", tx))
	}
	err := state.Invalid(guard, "the context is not that of work under a store from NewSQL")
	if a, found := FromContext(ctx); found {
		if r, inSQL := a.record.(*sqlRecord); inSQL {
			err = r.storeIn(ctx, tx, result)
		}
	}
	if err != nil {
		_ = transaction.Rollback() // it may be over already
	}
	return err
}

// A sqlRecord is the table for one running record in a database.
type sqlRecord struct {
	table       *state.SQL
	running     state.Change
	fingerprint string
	retention   time.Duration
	maxResult   int

	mu     sync.RWMutex // storeIn waits for the calls under way, which would otherwise wait for its transaction
	stored bool         // a transaction has the result
}

// Apply serves the renewals and the last change.
//
// Once a transaction has the result, it has the row locked, and nobody can take
// that over until it ends. So a renewal only looks. The last change deletes the
// record if it is still ours, since the work has then been rolled back.
func (r *sqlRecord) Apply(ctx context.Context, c state.Change) (applied bool, found string, err error) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	reserve := r.table.Reserve()
	defer reserve.Leave()
	switch {
	case !r.stored:
		return r.table.ApplyOn(ctx, reserve, c)
	case c.Value != r.running.Value:
		_, _, err = r.table.Apply(ctx, state.Change{Key: c.Key, Ours: c.Ours}) // it may wait, so not on the reserve
		return err == nil, "", err
	}
	var row state.Row
	err = r.table.Run(ctx, reserve, func(s *sqlcall.Session) (err error) {
		row, err = state.Read(s, c.Key)
		return err
	})
	return row.Value == c.Ours || record(row.Value).isFinished(), row.Value, err
}

func (r *sqlRecord) storeIn(ctx context.Context, tx Tx, result []byte) error {
	if len(result) > r.maxResult {
		return state.Invalid(guard, fmt.Sprintf("a result of %d bytes is over the limit of %d", len(result), r.maxResult))
	}
	r.mu.Lock()
	r.stored = true
	r.mu.Unlock()
	replaced, err := state.Replace(r.table.In(ctx, tx), r.running.Key, r.running.Ours, string(newRecord(stateDone, r.fingerprint, string(result))), r.retention)
	if err == nil && !replaced {
		err = fmt.Errorf("%w, or its result is stored already, or the transaction is on another database", errGone)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", guard, err)
	}
	return nil
}
