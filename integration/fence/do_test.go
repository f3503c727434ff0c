package fence

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"time"

	"gorm.io/gorm"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/guard/sqlfence"
	"github.com/go-dlock/dlock/guard/sqlfence/gormfence"
	"github.com/go-dlock/dlock/internal/parallel"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/memtest"
)

// A do is one of the calls under test. Its function gets a way to add 1 to the counter, by a read and a write.
type do = func(ctx context.Context, locker *dlock.Locker, fn func(ctx context.Context, add func() error) error) error

var ways = map[string]func(*rig) do{
	"database/sql": func(r *rig) do {
		return func(ctx context.Context, locker *dlock.Locker, fn func(context.Context, func() error) error) error {
			return r.dialect.Do(ctx, locker, r.db, func(ctx context.Context, tx *sql.Tx) error {
				return fn(ctx, func() error {
					var n int
					read := tx.QueryRowContext(ctx, "SELECT n FROM counter").Scan(&n)
					_, written := tx.ExecContext(ctx, fmt.Sprint("UPDATE counter SET n = ", n+1))
					return cmp.Or(read, written)
				})
			})
		}
	},
	"GORM":          func(r *rig) do { return throughGORM(r.gorm(false)) },
	"prepared GORM": func(r *rig) do { return throughGORM(r.gorm(true)) },
}

func throughGORM(db *gorm.DB) do {
	return func(ctx context.Context, locker *dlock.Locker, fn func(context.Context, func() error) error) error {
		return gormfence.Do(ctx, locker, db, func(ctx context.Context, tx *gorm.DB) error {
			return fn(ctx, func() error {
				var n int
				read := tx.Raw("SELECT n FROM counter").Scan(&n).Error
				return cmp.Or(read, tx.Exec("UPDATE counter SET n = ?", n+1).Error)
			})
		})
	}
}

func oneCall(r *rig, do do) {
	store, ctx, errRefused := memtest.NewStore(), r.Context(), errors.New("refused")
	client := locktest.NewClient(r, store, dlock.Config{TTL: time.Hour, Logger: slog.New(slog.DiscardHandler)})
	mutex := client.Mutex("k")
	adding := func(then func(ctx context.Context) error) func(context.Context, func() error) error {
		return func(ctx context.Context, add func() error) error {
			if err := add(); err != nil || then == nil {
				return err
			}
			return then(ctx)
		}
	}
	refuse := func(context.Context) error { return errRefused }
	want := func(what string, counter int) {
		r.Helper()
		testenv.Equal(r, "the counter after "+what, r.counter(), counter)
		locktest.WantFree(r, mutex)
	}

	var callers parallel.Group
	for range 20 {
		callers.Go(func() {
			if err := do(ctx, mutex, adding(nil)); err != nil {
				r.Error(err)
			}
		})
	}
	callers.Wait()
	want("calls at once", 20)

	store.Divert(memtest.Release, func(_ string, release func() error) error {
		testenv.Equal(r, "the counter at the release", r.counter(), 21)
		return errors.Join(release(), dlock.ErrLost) // too late to matter
	})
	testenv.OK(r, do(ctx, mutex, adding(nil)))
	store.Divert(memtest.Release, nil)

	testenv.Is(r, do(ctx, mutex, adding(refuse)), errRefused)
	func() {
		defer func() { testenv.Equal(r, "the panic got out", recover() != nil, true) }()
		_ = do(ctx, mutex, adding(func(context.Context) error { panic("crash") }))
	}()
	testenv.Is(r, do(ctx, mutex, adding(func(ctx context.Context) error {
		store.Memory.Lose("k")
		<-ctx.Done()
		return nil
	})), dlock.ErrLost)
	want("an error, a panic and a loss", 21)

	testenv.OK(r, do(ctx, client.Multi([]string{"j", "k"}), adding(func(ctx context.Context) error {
		brief, cancel := context.WithCancel(ctx)
		defer cancel()
		testenv.Is(r, do(ctx, mutex, adding(func(inner context.Context) error {
			testenv.OK(r, do(inner, mutex, adding(nil)))
			cancel()
			testenv.Is(r, do(brief, mutex, adding(nil)), context.Canceled) // it would wait for this call
			return errRefused
		})), errRefused)
		testenv.Is(r, do(ctx, client.Mutex("not held"), adding(nil)), dlock.ErrInvalid)
		return do(ctx, mutex, adding(func(ctx context.Context) error { return do(ctx, client.Mutex("j"), adding(nil)) }))
	})))
	want("nested calls", 24)

	testenv.OK(r, r.increment(r.lease(math.MaxInt64, "k")))
	testenv.Is(r, do(ctx, mutex, adding(nil)), sqlfence.ErrStale)
	testenv.Is(r, do(ctx, client.Semaphore("s", 2), adding(nil)), dlock.ErrInvalid)
	want("calls that the fence refuses", 25)
}
