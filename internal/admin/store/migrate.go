package store

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"
	"time"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"

	"github.com/go-dlock/dlock/guard/sqlfence"
)

//go:embed migrations/*.sql
var migrations embed.FS

// migrate brings the schema up to date. Processes that start at once take turns.
func migrate(ctx context.Context, db *sql.DB, path string) error {
	turn := flock.New(path + ".migrate.lock")
	if _, err := turn.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return err
	}
	defer turn.Close()

	// The mode is kept in the file. Changing it does not wait for other processes.
	if _, err := db.ExecContext(ctx, "PRAGMA journal_mode = wal"); err != nil {
		return err
	}
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectSQLite3, db, files, goose.WithTableName("dlock_migrations"))
	if err != nil {
		return err
	}
	stored, known, err := provider.GetVersions(ctx)
	if err != nil {
		return err
	}
	if stored > known {
		return fmt.Errorf("a newer dlock wrote it (schema %d, and this one knows %d); upgrade dlock", stored, known)
	}
	if _, err := provider.Up(ctx); err != nil {
		return err
	}
	return sqlfence.SQLite.Install(ctx, db)
}
