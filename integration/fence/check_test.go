package fence

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync/atomic"

	"gorm.io/driver/mysql"
	"gorm.io/driver/postgres"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver/dlockmem"
	"github.com/go-dlock/dlock/guard/sqlfence"
	"github.com/go-dlock/dlock/guard/sqlfence/gormfence"
	"github.com/go-dlock/dlock/internal/parallel"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
)

func staleLease(r *rig) {
	old, current := r.lease(math.MaxInt64-1, "k"), r.lease(math.MaxInt64, "k")
	for _, lease := range []*dlock.Lease{old, old, current, current} {
		testenv.OK(r, r.increment(lease))
	}
	testenv.Is(r, r.increment(old), sqlfence.ErrStale, dlock.ErrLost)
	testenv.OK(r, r.increment(r.lease(1, "other")))

	testenv.OK(r, current.Unlock())
	testenv.Is(r, r.increment(current), dlock.ErrReleased)
	testenv.Equal(r, "the counter", r.counter(), 5)
}

func overlappingHolders(r *rig) {
	var token, committed atomic.Int64
	var holders parallel.Group
	for range 4 {
		holders.Go(func() {
			for range 25 {
				if err := r.increment(r.lease(token.Add(1), "a", "b")); err == nil {
					committed.Add(1)
				} else if !errors.Is(err, sqlfence.ErrStale) {
					r.Error(err)
				}
			}
		})
	}
	holders.Wait()
	testenv.Equal(r, "the counter", int64(r.counter()), max(committed.Load(), 1))
}

func severalKeys(r *rig) {
	testenv.OK(r, r.increment(r.lease(9, "b")))
	testenv.Is(r, r.increment(r.lease(5, "a", "b", "c")), sqlfence.ErrStale)
	testenv.OK(r, r.increment(r.lease(1, "a")))

	testenv.OK(r, r.increment(r.lease(10, "a", "b", "c")))
	for _, key := range []string{"a", "b", "c"} {
		testenv.Is(r, r.increment(r.lease(9, key)), sqlfence.ErrStale)
	}
}

// Between a transaction's two checks, an earlier holder of the second key commits.
func twoChecks(r *rig) {
	testenv.OK(r, r.increment(r.lease(1, "a", "b")))
	tx, err := r.db.BeginTx(r.Context(), nil)
	testenv.OK(r, err)
	testenv.OK(r, r.dialect.Check(r.Context(), tx, r.lease(3, "a")))
	want := 1
	if r.dialect != sqlfence.SQLite { // where the transaction keeps all others out
		testenv.OK(r, r.increment(r.lease(2, "b")))
		want++
	}
	testenv.OK(r, r.dialect.Check(r.Context(), tx, r.lease(4, "b")))
	var seen int
	testenv.OK(r, tx.QueryRowContext(r.Context(), "SELECT n FROM counter").Scan(&seen))
	testenv.OK(r, tx.Commit())
	testenv.Equal(r, "the counter in the transaction", seen, want)
}

func firstChecks(r *rig) {
	var holders parallel.Group
	for _, key := range "abcdefgh" {
		lease := r.lease(1, string(key))
		holders.Go(func() {
			if err := r.increment(lease); err != nil {
				r.Error(err)
			}
		})
	}
	holders.Wait()
}

func namesAsBytes(r *rig) {
	long := strings.Repeat("x", 1023)
	for i, key := range []string{"e", "E", "é", "e ", "e\x00", "\xff", "\xfe", "😀", "😁", "'; --", long + "a", long + "b"} {
		testenv.OK(r, r.increment(r.lease(int64(100-i), key)))
		testenv.Is(r, r.increment(r.lease(1, key)), sqlfence.ErrStale)
	}
}

func misuse(r *rig) {
	client := locktest.NewClient(r, dlockmem.New(), dlock.Config{})
	for _, lease := range []*dlock.Lease{nil, locktest.Take(r, client.RWMutex("r").Reader()), locktest.Take(r, client.Semaphore("s", 2))} {
		testenv.Is(r, r.increment(lease), dlock.ErrInvalid)
	}
	testenv.Is(r, r.dialect.Check(r.Context(), r.db, r.lease(1, "k")), dlock.ErrInvalid)
	testenv.Is(r, increment(r.Context(), r.db, "oracle", r.lease(1, "k")), dlock.ErrInvalid)

	r.exec("DROP TABLE dlock_fences")
	testenv.Contains(r, r.increment(r.lease(1, "k")).Error(), "dlock_fences")
}

// A transaction reads, another holder commits, and only then does the first check.
func earlySnapshot(r *rig) {
	if r.dialect == sqlfence.SQLite { // where the first transaction keeps the other out
		return
	}
	options := &sql.TxOptions{Isolation: sql.LevelRepeatableRead}
	for _, row := range []struct {
		key          string
		other, token int64
	}{{"new", 1, 2}, {"new", 3, 4}, {"new", 4, 4}, {"new", 4, 4}, {"not the last", 5, 5}} {
		tx, err := r.db.BeginTx(r.Context(), options)
		testenv.OK(r, err)
		testenv.OK(r, tx.QueryRowContext(r.Context(), "SELECT n FROM counter").Scan(new(int)))
		testenv.OK(r, r.increment(r.lease(row.other, row.key)))
		err = r.dialect.Check(r.Context(), tx, r.lease(row.token, row.key, "z"))
		testenv.Is(r, tx.Commit(), sql.ErrTxDone)
		testenv.Is(r, err, sqlfence.ErrSnapshot)
	}

	tx, err := r.db.BeginTx(r.Context(), options) // an early one that has missed nothing
	testenv.OK(r, err)
	testenv.OK(r, tx.QueryRowContext(r.Context(), "SELECT n FROM counter").Scan(new(int)))
	_, err = tx.ExecContext(r.Context(), "UPDATE counter SET n = 77")
	testenv.OK(r, errors.Join(err, r.dialect.Check(r.Context(), tx, r.lease(9, "new", "newer")), tx.Commit()))
	testenv.Equal(r, "the counter", r.counter(), 77)
}

func earlyBuyers(r *rig) {
	r.exec("UPDATE counter SET n = 50")
	mutex := locktest.NewClient(r, dlockmem.New(), dlock.Config{}).Mutex("stock")
	buy := func(tx *gorm.DB) error {
		var stock int
		if err := tx.Raw("SELECT count(*) FROM counter").Scan(&stock).Error; err != nil {
			return err
		}
		return mutex.Do(r.Context(), func(ctx context.Context) error {
			lease, _ := dlock.FromContext(ctx, "stock")
			if err := r.dialect.Check(ctx, tx.Statement.ConnPool, lease); err != nil {
				return err
			}
			if err := tx.Raw("SELECT n FROM counter").Scan(&stock).Error; err != nil || stock == 0 {
				return errors.Join(err, errors.New("sold out"))
			}
			return tx.Exec("UPDATE counter SET n = ?", stock-1).Error
		})
	}
	var orders atomic.Int32
	var buyers parallel.Group
	for buyer := range 8 {
		db := r.gorm(buyer%2 == 0)
		buyers.Go(func() {
			for range 10 {
				if db.Transaction(buy) == nil {
					orders.Add(1)
				}
			}
		})
	}
	buyers.Wait()
	testenv.Equal(r, "the orders", max(int(orders.Load()), 1), 50-r.counter())
}

func (r *rig) gorm(prepare bool) *gorm.DB {
	dialector := postgres.New(postgres.Config{Conn: r.db})
	switch r.dialect {
	case sqlfence.MySQL:
		dialector = mysql.New(mysql.Config{Conn: r.db})
	case sqlfence.SQLite:
		dialector = sqlite{dialector.(*postgres.Dialector)}
	}
	db, err := gorm.Open(dialector, &gorm.Config{PrepareStmt: prepare, Logger: logger.Discard})
	testenv.OK(r, err)
	return db
}

// PostgreSQL's SQL will do for SQLite, whose own driver for GORM needs cgo.
type sqlite struct{ *postgres.Dialector }

func (sqlite) Name() string { return "sqlite" }

// unpreparedReads is a transaction in which only the statements that write can be prepared.
type unpreparedReads struct{ gorm.Tx }

func (tx unpreparedReads) PrepareContext(ctx context.Context, query string) (*sql.Stmt, error) {
	if strings.HasPrefix(query, "SELECT") {
		return nil, errors.New("refused")
	}
	return tx.Tx.PrepareContext(ctx, query)
}

func withGORM(r *rig) {
	err := r.gorm(true).Transaction(func(tx *gorm.DB) error {
		prepared := tx.Statement.ConnPool.(*gorm.PreparedStmtTX)
		prepared.Tx = &unpreparedReads{prepared.Tx}
		return r.dialect.Check(r.Context(), prepared, r.lease(1, "unprepared"))
	})
	testenv.Contains(r, fmt.Sprint(err), "could not prepare")

	for i, prepare := range []bool{false, true} {
		db := r.gorm(prepare)
		increment := func(lease *dlock.Lease) error {
			return db.Transaction(func(tx *gorm.DB) error {
				if err := sqlfence.Dialect(db.Name()).Check(r.Context(), tx.Statement.ConnPool, lease); err != nil {
					return err
				}
				return tx.Exec("UPDATE counter SET n = n + 1").Error
			})
		}
		testenv.OK(r, increment(r.lease(9, "k")))
		testenv.Is(r, increment(r.lease(8, "k")), sqlfence.ErrStale)
		testenv.Is(r, r.dialect.Check(r.Context(), db.Statement.ConnPool, r.lease(9, "k")), dlock.ErrInvalid)
		testenv.Equal(r, "the counter", r.counter(), i+1)

		mutex := locktest.NewClient(r, dlockmem.New(), dlock.Config{}).Mutex("other")
		nothing := func(context.Context, *gorm.DB) error { return nil }
		testenv.OK(r, gormfence.Install(r.Context(), db))
		testenv.Is(r, db.Transaction(func(tx *gorm.DB) error { return gormfence.Do(r.Context(), mutex, tx, nothing) }), dlock.ErrInvalid)
		testenv.OK(r, gormfence.Do(r.Context(), mutex, db, func(ctx context.Context, tx *gorm.DB) error { return gormfence.Do(ctx, mutex, tx, nothing) }))
		for _, err := range []error{gormfence.Do(r.Context(), nil, db, nothing), gormfence.Do(r.Context(), mutex, nil, nothing), gormfence.Do(r.Context(), mutex, db, nil)} {
			testenv.Is(r, err, dlock.ErrInvalid)
		}
	}
}
