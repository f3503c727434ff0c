package ratelimit

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/go-dlock/dlock/guard/internal/state"
	"github.com/go-dlock/dlock/internal/sqlcall"
)

// NewSQL returns a limiter that shares its buckets with those of the same name in
// db, which is PostgreSQL, MySQL, MariaDB or SQLite. It does no I/O. The table
// dlock_records is created on first use, and pruned in the background.
func NewSQL(db *sql.DB, limit Limit) (*Limiter, error) {
	limit, err := limit.complete()
	if err != nil {
		return nil, err
	}
	table, err := state.NewSQL(guard, db, limit.NoCreate, limit.Timeout)
	if err != nil {
		return nil, err
	}
	return &Limiter{limit, sqlBuckets{limit, table}}, nil
}

// A bucket's row expires when it is full, and that time is all its state. One
// statement can thus take from it, however many instances do so at once.
type sqlBuckets struct {
	limit Limit
	table *state.SQL
}

const bucketValue = "dlock1"

func (b sqlBuckets) take(ctx context.Context, key string, cost int) (taken bool, left float64, err error) {
	// In microseconds, rounded so that a full bucket gives its whole burst.
	price := max(b.limit.timeFor(float64(cost)).Microseconds(), int64(min(cost, 1)))
	refill := max(b.limit.timeFor(float64(b.limit.Burst)).Microseconds()+1, price)
	err = b.table.Run(ctx, nil, func(s *sqlcall.Session) error {
		for taken = cost == 0; ; {
			row, err := state.Read(s, key)
			owed := max(row.Expires-row.Now, 0)
			left = max(float64(b.limit.Burst)-float64(owed)/1e6*b.limit.perSecond(), 0)
			if err == nil && owed > refill { // the clock has stepped back, and no token would come until it caught up
				_, err = state.Replace(s, key, bucketValue, bucketValue, time.Duration(refill)*time.Microsecond)
			}
			if err != nil || taken || owed+price > refill {
				return err
			}
			if row.Exists {
				taken, err = takeFrom(s, key, price, refill)
			} else {
				taken, err = state.Insert(s, key, bucketValue, time.Duration(price)*time.Microsecond)
			}
			if err != nil || taken {
				left = max(left-float64(cost), 0)
				return err
			}
		}
	})
	return taken, left, err
}

func takeFrom(s *sqlcall.Session, key string, price, refill int64) (bool, error) {
	changed, err := s.Exec(fmt.Sprintf("UPDATE dlock_records SET expires_at = %s + %s WHERE name = %s AND expires_at <= %s + %s",
		s.Greatest("expires_at", s.Now()), s.Int(price), s.Bytes(key), s.Now(), s.Int(refill-price)))
	return changed > 0, err
}

func (b sqlBuckets) fill(ctx context.Context, key string) error {
	_, _, err := b.table.Apply(ctx, state.Change{Key: key, Always: true})
	return err
}
