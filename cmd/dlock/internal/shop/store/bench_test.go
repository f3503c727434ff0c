package store

import (
	"errors"
	"fmt"
	"testing"

	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/cmd/dlock/internal/database"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/model"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/sqltest"
)

// BenchmarkPageOfOrders reads 100 orders from a thousand and from a million, of
// which one in ten is paid and the rest shipped.
func BenchmarkPageOfOrders(b *testing.B) {
	for name, start := range map[string]func(testing.TB) *sqltest.Server{"SQLite": sqltest.SQLite, "PostgreSQL": sqltest.StartPostgreSQL, "MySQL": sqltest.StartMySQL} {
		b.Run(name, func(b *testing.B) {
			server := start(b)
			for _, size := range []int{1000, 1_000_000} {
				s, middle := fill(b, server.NewDatabase(b), size), fmt.Sprint(size/2, " x")
				for _, page := range []struct{ name, status, after string }{{"first", "", ""}, {"middle", "", middle}, {"paid", "paid", ""}, {"none", "created", ""}} {
					b.Run(fmt.Sprint(size, "/", page.name), func(b *testing.B) {
						for b.Loop() {
							_, err := s.Orders(b.Context(), model.Status(page.status), api.Window{After: page.after, Limit: 100})
							testenv.OK(b, err)
						}
					})
				}
			}
		})
	}
}

func fill(b *testing.B, source string, size int) *Store {
	db, err := database.Open(b.Context(), database.Config{Source: source, Timeout: testenv.Patience})
	testenv.OK(b, err)
	b.Cleanup(func() { testenv.OK(b, db.Close()) })
	s := &Store{db}
	const batch = 1000
	for first := 0; first < size; first += batch {
		var orders, items []any
		for n := first; n < first+batch; n++ {
			id, status := api.NewID(), model.Shipped
			if n%10 == 0 {
				status = model.Paid
			}
			orders, items = append(orders, id, status, n, n), append(items, id)
		}
		testenv.OK(b, s.Update(b.Context(), func(tx *Tx) error {
			return errors.Join(
				tx.Exec(`INSERT INTO dlock_orders VALUES `+database.Placeholders("(?, ?, '', '', ?, ?)", batch), orders...),
				tx.Exec(`INSERT INTO dlock_order_items VALUES `+database.Placeholders("(?, 0, 'tea', 1)", batch), items...))
		}))
	}
	return s
}
