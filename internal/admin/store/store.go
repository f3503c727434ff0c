// Package store keeps the admin service's records in SQLite.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
	_ "modernc.org/sqlite" // the driver
)

// ErrInUse means that the database cannot be shared with the process that has it open.
var ErrInUse = errors.New("another instance is using it")

// A Store is an open database. Processes on one machine can share it.
type Store struct {
	reads *sql.DB
	// One connection, so that this process's writers queue here, and not in
	// SQLite, where they would sleep and retry.
	writes *sql.DB

	presence *flock.Flock
}

// Open opens the database at path, creating and migrating it if need be. With
// alone, no other Store may have it open meanwhile.
func Open(ctx context.Context, path string, alone bool) (*Store, error) {
	if strings.Contains(path, "://") {
		return nil, errors.New("the database must be the path of a SQLite file, not a URL") // which may hold a password
	}
	s, err := open(ctx, path, alone)
	if err != nil {
		return nil, fmt.Errorf("database %q: %w", path, err)
	}
	return s, nil
}

func open(ctx context.Context, path string, alone bool) (*Store, error) {
	path, err := create(path)
	if err != nil {
		return nil, err
	}
	s := &Store{presence: flock.New(path + ".lock")}
	enter := s.presence.TryRLock
	if alone {
		enter = s.presence.TryLock
	}
	if entered, err := enter(); err != nil {
		return nil, err
	} else if !entered {
		return nil, ErrInUse
	}

	source := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: url.Values{
		"_pragma": {"busy_timeout(10000)", "foreign_keys(on)", "synchronous(full)"},
		"_txlock": {"immediate"},
	}.Encode()}
	s.reads, _ = sql.Open("sqlite", source.String()) // it fails only without the driver
	s.writes, _ = sql.Open("sqlite", source.String())
	s.reads.SetMaxOpenConns(8)
	s.reads.SetMaxIdleConns(8)
	s.writes.SetMaxOpenConns(1)
	if err := migrate(ctx, s.writes, path); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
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

// Close closes the database.
func (s *Store) Close() error {
	return errors.Join(s.reads.Close(), s.writes.Close(), s.presence.Close())
}

// write runs change in a transaction.
func (s *Store) write(ctx context.Context, change func(context.Context, *sql.Tx) error) error {
	conn, err := s.writes.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()

	// Cancellation is heeded once, before the commit. Interrupting that would
	// leave the caller unsure whether the change was made.
	steady := context.WithoutCancel(ctx)
	tx, err := conn.BeginTx(steady, nil)
	if err != nil {
		return err
	}
	if err := errors.Join(change(steady, tx), ctx.Err()); err != nil {
		return errors.Join(err, tx.Rollback())
	}
	return tx.Commit()
}
