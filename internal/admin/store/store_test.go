package store

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-dlock/dlock/internal/admin/model"
	"github.com/go-dlock/dlock/internal/testenv"
)

func openAt(t *testing.T, path string) *Store {
	s, err := Open(t.Context(), path, false)
	testenv.OK(t, err)
	t.Cleanup(func() { testenv.OK(t, s.Close()) })
	return s
}

func TestOrderIsStoredWholeOrNotAtAll(t *testing.T) {
	s := openAt(t, filepath.Join(t.TempDir(), "dlock.db"))
	for _, sku := range []string{"a", "b"} {
		testenv.OK(t, s.write(t.Context(), func(tx *Tx) error { return tx.SaveProduct(model.Product{SKU: sku, Name: sku, Stock: 1}) }))
	}
	order := model.Order{ID: "1", Items: []model.Item{{SKU: "a", Quantity: 1}, {SKU: "b", Quantity: 2}}}
	if s.write(t.Context(), func(tx *Tx) error { return tx.AddOrder(order, model.RequestKey{}) }) == nil {
		t.Error("an order for more than the stock was stored")
	}
	ctx, lose := context.WithCancel(t.Context())
	order.Items = order.Items[:1]
	testenv.Is(t, s.write(ctx, func(tx *Tx) error {
		lose()
		return tx.AddOrder(order, model.RequestKey{})
	}), context.Canceled)

	a, err := s.Product(t.Context(), "a")
	testenv.OK(t, err)
	testenv.Equal(t, "the stock", a.Stock, 1)
}

func TestOrderKeysExpire(t *testing.T) {
	testenv.OK(t, openAt(t, filepath.Join(t.TempDir(), "dlock.db")).write(t.Context(), func(tx *Tx) error {
		testenv.OK(t, tx.SaveProduct(model.Product{SKU: "a", Name: "a", Stock: 2}))
		key := model.RequestKey{ID: "key"}
		for _, age := range []time.Duration{25 * time.Hour, 23 * time.Hour} {
			testenv.OK(t, tx.AddOrder(model.Order{ID: age.String(), Items: []model.Item{{SKU: "a", Quantity: 1}}, CreatedAt: time.Now().Add(-age)}, key))
			_, found, err := tx.OrderFor(key)
			testenv.OK(t, err)
			testenv.Equal(t, "found after "+age.String(), found, age < model.KeyRetention)
		}
		return nil
	}))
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
