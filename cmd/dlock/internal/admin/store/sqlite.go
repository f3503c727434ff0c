package store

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

// Presence says whom a process can share a SQLite file with.
type Presence uint8

// The kinds of presence.
const (
	Visiting Presence = iota // with anybody: it takes no locks
	Sharing                  // with anybody who is not Alone
	Alone                    // with visitors only: its locks exclude no other process
)

func (s *Store) openFile(ctx context.Context, cfg Config) error {
	if _, err := os.Stat(cfg.Source); err != nil && sqlurl.MayBeDSN(cfg.Source) {
		return errors.New(`the database must be a postgres:// or mysql:// URL, or a path; create the file first if its name has "@" or "="`)
	}
	path, err := create(cfg.Source)
	if err == nil {
		err = s.announce(path, cfg.Presence)
	}
	if err == nil {
		s.connectFile(path, cfg.PoolSize)
		err = s.migrateFile(ctx, path)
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
	if path, err = filepath.Abs(path); err != nil {
		return "", err
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return "", errors.New("it is a directory")
	}
	return filepath.EvalSymlinks(path)
}

func (s *Store) announce(path string, presence Presence) error {
	if presence == Visiting {
		return nil
	}
	sign := flock.New(path + ".lock")
	s.closers = append(s.closers, sign)
	enter := sign.TryRLock
	if presence == Alone {
		enter = sign.TryLock
	}
	if entered, err := enter(); err != nil || entered {
		return err
	}
	return ErrInUse
}

// connectFile gives writers one connection, so that this process's queue for
// it, and not in SQLite, where they would sleep and retry.
func (s *Store) connectFile(path string, poolSize int) {
	s.fence, s.dialect = sqlfence.SQLite, dialects[sqlfence.SQLite]
	s.reads, s.writes = sqlx.NewDb(sqlurl.SQLite(path), s.driver), sqlx.NewDb(sqlurl.SQLite(path), s.driver)
	s.reads.SetMaxOpenConns(poolSize)
	s.reads.SetMaxIdleConns(poolSize)
	s.writes.SetMaxOpenConns(1)
	s.closers = append([]io.Closer{s.reads, s.writes}, s.closers...)
}

func (s *Store) migrateFile(ctx context.Context, path string) error {
	turn := flock.New(path + ".migrate.lock")
	if _, err := turn.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return err
	}
	defer turn.Close()

	// The mode is kept in the file. Changing it does not wait for other processes.
	if _, err := s.writes.ExecContext(ctx, "PRAGMA journal_mode = wal"); err != nil {
		return err
	}
	return s.migrate(ctx, s.writes.DB)
}
