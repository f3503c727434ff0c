package database

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"strings"

	"github.com/pressly/goose/v3"

	"github.com/go-dlock/dlock/cmd/dlock/internal/sqlurl"
)

// A migration's version is its place among these. One that has been released never changes.
//
//go:embed migrations/*.sql
var migrations embed.FS

// migrateServer holds a lock in the database, so that instances that start at once
// migrate one by one. It opens its own pool, whose connections have no time limit,
// and whose closing releases the lock.
func (db *DB) migrateServer(ctx context.Context, source string) error {
	pool, _, err := sqlurl.Open(source)
	if err != nil {
		return err
	}
	defer pool.Close()
	conn, err := pool.Conn(ctx)
	if err != nil {
		return classify(err)
	}
	defer conn.Close()
	if _, err := conn.ExecContext(ctx, db.lockMigrations); err != nil {
		return classify(err)
	}
	return db.migrate(ctx, pool)
}

// migrate brings the schema up to date.
func (db *DB) migrate(ctx context.Context, pool *sql.DB) error {
	files, err := migrations.ReadDir("migrations")
	if err != nil {
		return err
	}
	var steps []*goose.Migration
	for i, file := range files {
		steps = append(steps, goose.NewGoMigration(int64(i+1), &goose.GoFunc{RunTx: db.runFile("migrations/" + file.Name())}, nil))
	}
	provider, err := goose.NewProvider(db.goose, pool, nil, goose.WithTableName("dlock_migrations"), goose.WithGoMigrations(steps...))
	if err != nil {
		return err
	}
	stored, known, err := provider.GetVersions(ctx)
	if err != nil {
		return err
	}
	if stored > known {
		return fmt.Errorf("a newer dlock wrote the database (schema %d, and this one knows %d); upgrade dlock", stored, known)
	}
	if _, err := provider.Up(ctx); err != nil {
		return err
	}
	return db.fence.Install(ctx, pool)
}

func (db *DB) runFile(name string) func(context.Context, *sql.Tx) error {
	return func(ctx context.Context, tx *sql.Tx) error {
		script, err := migrations.ReadFile(name)
		if err != nil {
			return err
		}
		for statement := range strings.SplitSeq(strings.TrimSuffix(strings.TrimSpace(db.schema.Replace(string(script))), ";"), ";") {
			if _, err := tx.ExecContext(ctx, statement); err != nil {
				return err
			}
		}
		return nil
	}
}
