package database

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"strings"

	goose "github.com/pressly/goose/v3/database"

	"github.com/go-dlock/dlock/cmd/dlock/internal/sqlurl"
)

// A migration's version is its place among these. One that has been released never changes.
//
//go:embed migrations/*.sql
var migrations embed.FS

// additions has tables that earlier releases can do without. It has no version, since
// they refuse a database with a higher one than theirs, and could not restart during an upgrade.
//
//go:embed additions.sql
var additions string

// migrateServer opens its own pool, whose connections have no time limit, and
// whose closing releases MySQL's lock.
func (db *DB) migrateServer(ctx context.Context, source string) error {
	pool, _, err := sqlurl.Open(source)
	if err != nil {
		return err
	}
	defer pool.Close()
	return db.migrate(ctx, pool)
}

// migrate brings the schema up to date. Instances that start at once take turns
// under a lock in the database. The lock and the work share one transaction, since a
// pooler keeps a session for no longer, and may have no second one to give.
func (db *DB) migrate(ctx context.Context, pool *sql.DB) error {
	tx, err := pool.BeginTx(ctx, &sql.TxOptions{Isolation: db.isolation})
	if err != nil {
		return classify(err)
	}
	defer func() { _ = tx.Rollback() }() // after a commit it does nothing
	if db.lockMigrations != "" {
		if _, err := tx.ExecContext(ctx, db.lockMigrations); err != nil {
			return classify(err)
		}
	}
	if err := db.applyMigrations(ctx, tx); err != nil {
		return err
	}
	if err := tx.Commit(); err != nil {
		return classify(err)
	}
	return db.fence.Install(ctx, pool)
}

func (db *DB) applyMigrations(ctx context.Context, tx *sql.Tx) error {
	files, err := migrations.ReadDir("migrations")
	if err != nil {
		return err
	}
	versions, err := goose.NewStore(db.goose, "dlock_migrations")
	if err != nil {
		return err
	}
	stored, err := db.storedVersion(ctx, tx, versions)
	if err != nil {
		return err
	}
	if stored > int64(len(files)) {
		return fmt.Errorf("a newer dlock wrote the database (schema %d, and this one knows %d); upgrade dlock", stored, len(files))
	}
	for i, file := range files[stored:] {
		script, _ := migrations.ReadFile("migrations/" + file.Name()) // it has just been listed
		if err := db.runScript(ctx, tx, string(script)); err != nil {
			return fmt.Errorf("migration %s: %w", file.Name(), err)
		}
		if err := versions.Insert(ctx, tx, goose.InsertRequest{Version: stored + int64(i) + 1}); err != nil {
			return err
		}
	}
	if exists, err := db.hasTable(ctx, tx, "dlock_probes"); exists || err != nil {
		return err
	}
	return db.runScript(ctx, tx, additions)
}

func (db *DB) hasTable(ctx context.Context, tx *sql.Tx, name string) (bool, error) {
	var tables int
	err := tx.QueryRowContext(ctx, fmt.Sprintf(db.countTables, name)).Scan(&tables)
	return tables > 0, err
}

// storedVersion makes the table of versions if there is none.
func (db *DB) storedVersion(ctx context.Context, tx *sql.Tx, versions goose.Store) (int64, error) {
	if exists, err := db.hasTable(ctx, tx, "dlock_migrations"); err != nil {
		return 0, err
	} else if !exists {
		if err := versions.CreateVersionTable(ctx, tx); err != nil {
			return 0, err
		}
	}
	stored, err := versions.GetLatestVersion(ctx, tx)
	if errors.Is(err, goose.ErrVersionNotFound) {
		return 0, versions.Insert(ctx, tx, goose.InsertRequest{Version: 0})
	}
	return stored, err
}

func (db *DB) runScript(ctx context.Context, tx *sql.Tx, script string) error {
	for statement := range strings.SplitSeq(strings.TrimSuffix(strings.TrimSpace(db.schema.Replace(script)), ";"), ";") {
		if _, err := tx.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}
