package idempotency

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/go-dlock/dlock/guard/internal/state"
	"github.com/go-dlock/dlock/internal/sqlcall"
)

const (
	// linger is how long connections stay reserved after the latest work, for the next.
	linger = 5 * time.Second

	// lockedAfter is when a renewal that has no answer is taken to be waiting for the work's own transaction.
	lockedAfter = 200 * time.Millisecond
)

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

	stored atomic.Pointer[string] // the finished record, once a transaction has been given it
}

// Apply serves the renewals and the last change. Once a transaction has the
// result, the last change deletes the record if it is still running, since the
// work has then been rolled back.
func (r *sqlRecord) Apply(ctx context.Context, c state.Change) (applied bool, found string, err error) {
	reserve := r.table.Reserve()
	defer reserve.Leave()
	switch {
	case r.stored.Load() == nil:
		applied, found, err = r.table.ApplyOn(ctx, reserve.LastResort(), c)
	case c.Value == r.running.Value:
		applied, found, err = r.renewUnlessLocked(ctx, reserve.LastResort())
	default:
		_, _, err = r.table.Apply(ctx, state.Change{Key: c.Key, Ours: c.Ours}) // it may wait for the transaction, so not on the reserve
		return err == nil, "", err
	}
	stored := r.stored.Load()
	return applied || (stored != nil && found == *stored), found, err
}

// renewUnlessLocked is for a record that a transaction may have locked. Nobody
// can take it over until that ends, even if it has expired.
func (r *sqlRecord) renewUnlessLocked(ctx context.Context, source sqlcall.Source) (isOurs bool, found string, err error) {
	var row state.Row
	c := r.running
	err = r.table.Run(ctx, source, func(s *sqlcall.Session) (err error) {
		row, err = state.Read(s, c.Key)
		return err
	})
	if row.Value == c.Ours {
		brief, cancel := context.WithTimeout(ctx, lockedAfter)
		go func() { // SQLite may go on waiting for its write lock after the context has ended
			defer cancel()
			_ = r.table.Run(brief, nil, func(s *sqlcall.Session) error {
				_, err := state.Replace(s, c.Key, c.Ours, c.Value, c.TTL)
				return err
			})
		}()
		<-brief.Done()
	}
	return row.Value == c.Ours, row.Value, err
}

func (r *sqlRecord) storeIn(ctx context.Context, tx Tx, result []byte) error {
	if len(result) > r.maxResult {
		return state.Invalid(guard, fmt.Sprintf("a result of %d bytes is over the limit of %d", len(result), r.maxResult))
	}
	done := string(newRecord(stateDone, r.fingerprint, string(result)))
	r.stored.Store(&done)
	replaced, err := state.Replace(r.table.In(ctx, tx), r.running.Key, r.running.Ours, done, r.retention)
	if err == nil && !replaced {
		err = fmt.Errorf("%w, or its result is stored already, or the transaction is on another database", errGone)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", guard, err)
	}
	return nil
}
