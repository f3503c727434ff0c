// Package fence tests package sqlfence on real databases.
package fence

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"testing"

	_ "github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/dlockmem"
	"github.com/go-dlock/dlock/guard/sqlfence"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/sqltest"
)

// A rig is a database with the fence's tables, and a counter at 0.
type rig struct {
	*testing.T
	source  string
	db      *sql.DB
	dialect sqlfence.Dialect
}

func TestOnEveryDatabase(t *testing.T) {
	sqltest.Each(t, func(t *testing.T, server *sqltest.Server) {
		for name, test := range map[string]func(*rig){
			"a stale lease is refused":          staleLease,
			"a frozen process is refused":       frozenProcess,
			"overlapping holders lose nothing":  overlappingHolders,
			"fallen tokens are named":           fallenTokens,
			"every key is checked":              severalKeys,
			"two checks lose nothing":           twoChecks,
			"first checks can come at once":     firstChecks,
			"names compare as bytes":            namesAsBytes,
			"what cannot fence is refused":      misuse,
			"another domain needs a reset":      otherDomain,
			"pruning admits no stale lease":     pruning,
			"pruning reaches open transactions": pruningUnderATransaction,
			"an early snapshot is refused":      earlySnapshot,
			"early buyers do not oversell":      earlyBuyers,
			"GORM":                              withGORM,
		} {
			t.Run(name, func(t *testing.T) { test(newRig(t, server.NewDatabase(t))) })
		}
		for name, way := range ways {
			t.Run("one call, with "+name, func(t *testing.T) {
				r := newRig(t, server.NewDatabase(t))
				oneCall(r, way(r))
			})
		}
	})
}

func newRig(t *testing.T, source string) *rig {
	db, dialect := sqltest.Open(t, source), sqltest.Dialect(source)
	r := &rig{t, source, db, dialect}
	if dialect == sqlfence.SQLite {
		r.exec("PRAGMA journal_mode = wal")
	}

	installed := make(chan error)
	for range 4 {
		go func() { installed <- dialect.Install(t.Context(), db) }()
	}
	testenv.OK(t, errors.Join(<-installed, <-installed, <-installed, <-installed))
	r.exec("CREATE TABLE counter (n BIGINT)")
	r.exec("INSERT INTO counter VALUES (0)")
	return r
}

func (r *rig) exec(statement string) {
	r.Helper()
	_, err := r.db.ExecContext(r.Context(), statement)
	testenv.OK(r, err)
}

func (r *rig) number(query string) (n int) {
	r.Helper()
	testenv.OK(r, r.db.QueryRowContext(r.Context(), query).Scan(&n))
	return n
}

func (r *rig) counter() int { return r.number("SELECT n FROM counter") }

// increment reads the counter and writes it back, which only a fence makes safe.
func increment(ctx context.Context, db *sql.DB, dialect sqlfence.Dialect, lease *dlock.Lease) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err := dialect.Check(ctx, tx, lease); err != nil {
		if !errors.Is(tx.Commit(), sql.ErrTxDone) {
			return errors.New("a transaction that was refused could be committed")
		}
		return err
	}
	var n int
	err = tx.QueryRowContext(ctx, "SELECT n FROM counter").Scan(&n)
	if err == nil {
		_, err = tx.ExecContext(ctx, fmt.Sprint("UPDATE counter SET n = ", n+1))
	}
	if err != nil {
		return errors.Join(err, tx.Rollback())
	}
	return tx.Commit()
}

func (r *rig) increment(lease *dlock.Lease) error {
	return increment(r.Context(), r.db, r.dialect, lease)
}

// lease returns a live lease with the given token. Any number can be held at
// once, as by processes that do not know that they have been overtaken.
func (r *rig) lease(token int64, keys ...string) *dlock.Lease { return r.leaseIn("", token, keys...) }

func (r *rig) leaseIn(domain string, token int64, keys ...string) *dlock.Lease {
	return locktest.Take(r, locktest.NewClient(r, minted{dlockmem.New(), domain, token}, dlock.Config{}).Multi(keys))
}

type minted struct {
	driver.Backend
	domain string
	token  int64
}

func (m minted) Claim(req driver.Request) (driver.Claim, error) {
	claim, err := m.Backend.Claim(req)
	return mintedClaim{claim, m}, err
}

type mintedClaim struct {
	driver.Claim
	mint minted
}

func (c mintedClaim) Acquire(ctx context.Context) (driver.Grant, error) {
	grant, err := c.Claim.Acquire(ctx)
	grant.Token, grant.TokenDomain = c.mint.token, c.mint.domain
	return grant, err
}
