package database

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/jmoiron/sqlx"

	"github.com/go-dlock/dlock/cmd/dlock/internal/sqlurl"
	"github.com/go-dlock/dlock/guard/sqlfence"
)

// ErrInUse means that the file cannot be shared with the process that has it open.
var ErrInUse = errors.New("another instance is using it")

// A FileLock says which other processes may have a SQLite file open at the same time.
type FileLock uint8

// The kinds of file lock.
const (
	NoFileLock        FileLock = iota // any: for a command that takes no dlock locks
	SharedFileLock                    // any without the exclusive lock
	ExclusiveFileLock                 // only those without a lock: for an instance whose dlock locks are in memory
)

func (db *DB) openFile(ctx context.Context, cfg Config) error {
	if _, err := os.Stat(cfg.Source); err != nil && sqlurl.MayBeDSN(cfg.Source) {
		return errors.New(`the database must be a postgres:// or mysql:// URL, or a path; create the file first if its name has "@" or "="`)
	}
	path, err := create(cfg.Source)
	if err == nil {
		err = db.lockFile(path, cfg.FileLock)
	}
	if err == nil {
		db.connectFile(path, cfg.PoolSize)
		err = db.migrateFile(ctx, path)
	}
	if err != nil {
		return fmt.Errorf("database %q: %w", cfg.Source, err)
	}
	return nil
}

// create makes sure that the file exists, and returns the path by which every
// process knows it.
func create(path string) (string, error) {
	// A file that exists is left unopened: closing it would drop this process's SQLite locks.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		err = file.Close()
	}
	if err != nil && !errors.Is(err, os.ErrExist) {
		return "", err
	}
	path, err = filepath.Abs(path)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return "", errors.New("it is a directory")
	}
	return filepath.EvalSymlinks(path)
}

func (db *DB) lockFile(path string, kind FileLock) error {
	if kind == NoFileLock {
		return nil
	}
	lock := flock.New(path + ".lock")
	db.closers = append(db.closers, lock)
	try := lock.TryRLock
	if kind == ExclusiveFileLock {
		try = lock.TryLock
	}
	if locked, err := try(); err != nil || locked {
		return err
	}
	return ErrInUse
}

// connectFile gives all writers one connection, so that they wait for it in the pool.
// With one each they would wait inside SQLite, which sleeps and retries.
func (db *DB) connectFile(path string, poolSize int) {
	db.fence, db.dialect = sqlfence.SQLite, dialects[sqlfence.SQLite]
	db.reads, db.writes = sqlx.NewDb(sqlurl.SQLite(path), db.driver), sqlx.NewDb(sqlurl.SQLite(path), db.driver)
	db.reads.SetMaxOpenConns(poolSize)
	db.reads.SetMaxIdleConns(poolSize)
	db.writes.SetMaxOpenConns(1)
	db.closers = append([]io.Closer{db.reads, db.writes}, db.closers...)
}

func (db *DB) migrateFile(ctx context.Context, path string) error {
	lock := flock.New(path + ".migrate.lock")
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()

	// Under the lock, since SQLite fails a change of mode at once if another process is making it too.
	if _, err := db.writes.ExecContext(ctx, "PRAGMA journal_mode = wal"); err != nil {
		return err
	}
	return db.migrate(ctx, db.writes.DB)
}
