package database

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/sqltest"
)

func openAt(t testing.TB, source string) *DB {
	db, err := Open(t.Context(), Config{Source: source, Timeout: testenv.Patience})
	testenv.OK(t, err)
	t.Cleanup(func() { testenv.OK(t, db.Close()) })
	return db
}

func TestOnEveryDatabase(t *testing.T) {
	sqltest.Each(t, func(t *testing.T, server *sqltest.Server) {
		t.Run("ManyOpenANewDatabaseAtOnce", func(t *testing.T) { manyOpenAtOnce(t, server.NewDatabase(t)) })
		t.Run("ChangeIsUndoneIfItsContextEnds", func(t *testing.T) { changeIsUndoneIfItsContextEnds(t, openAt(t, server.NewDatabase(t))) })
		t.Run("DeadlockIsRunAgain", func(t *testing.T) { deadlockIsRunAgain(t, openAt(t, server.NewDatabase(t))) })
		t.Run("MigrationThatWasCutShortIsFinished", func(t *testing.T) {
			source := server.NewDatabase(t)
			for _, statement := range []string{"DROP TABLE dlock_audit", "DELETE FROM dlock_migrations WHERE version_id >= 1"} {
				_, err := openAt(t, source).writes.ExecContext(t.Context(), statement)
				testenv.OK(t, err)
			}
			_, err := All[string](openAt(t, source).Read(t.Context()), "SELECT id FROM dlock_audit")
			testenv.OK(t, err)
		})
	})
}

func manyOpenAtOnce(t *testing.T, source string) {
	ids := make([]string, 8)
	var openers sync.WaitGroup
	for i := range ids {
		openers.Go(func() {
			db, err := Open(t.Context(), Config{Source: source, Timeout: testenv.Patience})
			if err == nil {
				ids[i], err = db.ID(), db.Close()
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	openers.Wait()
	testenv.Equal(t, "shops", len(slices.Compact(ids)), 1)
}

func addStock(sku string) func(*Tx) error {
	return func(tx *Tx) error { return tx.Exec(`INSERT INTO dlock_stock VALUES (?, 0, 1, 0)`, sku) }
}

func addUnit(tx *Tx, sku string) error {
	return tx.Exec(`UPDATE dlock_stock SET units = units + 1 WHERE sku = ? AND stripe = 0`, sku)
}

func units(t *testing.T, db *DB, sku string) []int {
	found, err := All[int](db.Read(t.Context()), `SELECT units FROM dlock_stock WHERE sku = ?`, sku)
	testenv.OK(t, err)
	return found
}

func changeIsUndoneIfItsContextEnds(t *testing.T, db *DB) {
	ctx, lose := context.WithCancel(t.Context())
	testenv.Is(t, db.Update(ctx, func(tx *Tx) error {
		lose()
		return addStock("a")(tx)
	}), context.Canceled)
	testenv.Equal(t, "rows", len(units(t, db, "a")), 0)
}

func deadlockIsRunAgain(t *testing.T, db *DB) {
	var halfway, writers sync.WaitGroup
	for _, sku := range []string{"a", "b"} {
		testenv.OK(t, db.Update(t.Context(), addStock(sku)))
		halfway.Add(1)
	}
	for first, second := range map[string]string{"a": "b", "b": "a"} {
		meet := sync.OnceFunc(func() {
			halfway.Done()
			if db.reads == db.writes { // SQLite has one writer at a time
				halfway.Wait()
			}
		})
		writers.Go(func() {
			err := db.Update(t.Context(), func(tx *Tx) error {
				if err := addUnit(tx, first); err != nil {
					return err
				}
				meet()
				return addUnit(tx, second)
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	testenv.Equal(t, "the stock", units(t, db, "a")[0], 3)
}

func TestFileMayHaveAnyName(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a b?c#d%41 茶.db")
	manyOpenAtOnce(t, path)
	info, err := os.Stat(path)
	testenv.OK(t, err)
	testenv.Equal(t, "the named file is the database", info.Size() > 0, true)
}

func TestOpenNamesTheCauseAndHarmsNothing(t *testing.T) {
	dir := t.TempDir()
	notes, newer := filepath.Join(dir, "notes.txt"), filepath.Join(dir, "newer.db")
	text := strings.Repeat("not a database\n", 100)
	testenv.OK(t, os.WriteFile(notes, []byte(text), 0o600))
	_, err := openAt(t, newer).writes.ExecContext(t.Context(), `INSERT INTO dlock_migrations (version_id, is_applied) VALUES (999, 1)`)
	testenv.OK(t, err)

	for path, cause := range map[string]string{
		notes:                                 "not a database",
		newer:                                 "upgrade dlock",
		dir:                                   "directory",
		filepath.Join(dir, "no", "x.db"):      "no such file",
		"oracle://app:hunter2@127.0.0.1/shop": "unknown scheme",
		"app:hunter2@tcp(127.0.0.1)/shop":     "mysql://",
	} {
		_, err := Open(t.Context(), Config{Source: path})
		if err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", path, err, cause)
		}
	}
	kept, err := os.ReadFile(notes)
	testenv.OK(t, err)
	testenv.Equal(t, "the file is unchanged", string(kept) == text, true)
}
