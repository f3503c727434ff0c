package store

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

// migrateServer has instances that start at once take turns. Its connections
// are its own: they have no time limit, and closing them ends the turn.
func (s *Store) migrateServer(ctx context.Context, source string) error {
	db, _, err := sqlurl.Open(source)
	if err != nil {
		return err
	}
	defer db.Close()
	turn, err := db.Conn(ctx)
	if err != nil {
		return classify(err)
	}
	defer turn.Close()
	if _, err := turn.ExecContext(ctx, s.takeTurn); err != nil {
		return classify(err)
	}
	return s.migrate(ctx, db)
}

// migrate brings the schema up to date.
func (s *Store) migrate(ctx context.Context, db *sql.DB) error {
	files, err := migrations.ReadDir("migrations")
	if err != nil {
		return err
	}
	var steps []*goose.Migration
	for i, file := range files {
		steps = append(steps, goose.NewGoMigration(int64(i+1), &goose.GoFunc{RunTx: s.runFile("migrations/" + file.Name())}, nil))
	}
	provider, err := goose.NewProvider(s.goose, db, nil, goose.WithTableName("dlock_migrations"), goose.WithGoMigrations(steps...))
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
	return s.fence.Install(ctx, db)
}

func (s *Store) runFile(name string) func(context.Context, *sql.Tx) error {
	return func(ctx context.Context, tx *sql.Tx) error {
		script, err := migrations.ReadFile(name)
		if err != nil {
			return err
		}
		for statement := range strings.SplitSeq(strings.TrimSuffix(strings.TrimSpace(s.schema.Replace(string(script))), ";"), ";") {
			if _, err := tx.ExecContext(ctx, statement); err != nil {
				return err
			}
		}
		return nil
	}
}
