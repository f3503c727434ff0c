package store

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/go-dlock/dlock/internal/admin/model"
	"github.com/go-dlock/dlock/internal/testenv"
)

func openAt(t *testing.T, path string) *Store {
	s, err := Open(t.Context(), path, false)
	testenv.OK(t, err)
	t.Cleanup(func() { testenv.OK(t, s.Close()) })
	return s
}

func TestLateWriteCannotOversell(t *testing.T) {
	s := openAt(t, filepath.Join(t.TempDir(), "dlock.db"))
	for _, sku := range []string{"a", "b"} {
		testenv.OK(t, s.SaveProduct(t.Context(), model.Product{SKU: sku, Name: sku, Stock: 1}))
	}
	if s.AddOrder(t.Context(), model.Order{ID: "1", Items: []model.Item{{SKU: "a", Quantity: 1}, {SKU: "b", Quantity: 2}}}) == nil {
		t.Error("an order for more than the stock was stored")
	}
	lost, cancel := context.WithCancel(t.Context())
	cancel()
	testenv.Is(t, s.AddOrder(lost, model.Order{ID: "2", Items: []model.Item{{SKU: "a", Quantity: 1}}}), context.Canceled)

	a, err := s.Product(t.Context(), "a")
	testenv.OK(t, err)
	testenv.Equal(t, "the stock", a.Stock, 1)
}

func TestManyOpenANewDatabaseAtOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a b?c#d%41 茶.db")
	var openers sync.WaitGroup
	for range 8 {
		openers.Go(func() {
			s, err := Open(t.Context(), path, false)
			if err == nil {
				err = s.Close()
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	openers.Wait()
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
		notes:                              "not a database",
		newer:                              "upgrade dlock",
		dir:                                "directory",
		filepath.Join(dir, "no", "x.db"):   "no such file",
		"postgres://app:hunter2@db/orders": "not a URL",
	} {
		_, err := Open(t.Context(), path, false)
		if err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", path, err, cause)
		}
	}
	kept, err := os.ReadFile(notes)
	testenv.OK(t, err)
	testenv.Equal(t, "the file is unchanged", string(kept) == text, true)
}
