package strategy

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/cmd/dlock/internal/database"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/model"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/redisstore"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/store"
	"github.com/go-dlock/dlock/driver/dlockredis"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/redistest"
	"github.com/go-dlock/dlock/internal/testenv/sqltest"
)

const (
	buyers   = 100
	stock    = 1_000_000
	saleTime = 4 * time.Second
)

// work is done by the database while a stock row is held, which is the one place
// that lies in the critical section of every strategy. pg_sleep rounds up to whole
// milliseconds, and makes two of 0.001.
const work = `CREATE FUNCTION work() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(0.0009); RETURN NULL; END';
	CREATE TRIGGER work AFTER UPDATE ON dlock_stock FOR EACH ROW EXECUTE FUNCTION work()`

// BenchmarkStrategies has buyers order one product, over and over. One run of each is one sale.
func BenchmarkStrategies(b *testing.B) {
	postgres, server := sqltest.StartPostgreSQL(b), redistest.Start(b)
	for _, workTime := range []string{"0", "1ms"} {
		for _, name := range Names {
			b.Run(fmt.Sprintf("work=%s/%s", workTime, name), func(b *testing.B) {
				source := postgres.NewDatabase(b)
				deps := openShop(b, source, server, name)
				if workTime != "0" {
					_, err := sqltest.Open(b, source).ExecContext(b.Context(), work)
					testenv.OK(b, err)
				}
				measureSale(b, name, deps)
			})
		}
	}
}

func openShop(b *testing.B, source string, server *redistest.Server, name string) Deps {
	opened, err := database.Open(b.Context(), database.Config{Source: source})
	testenv.OK(b, err)
	db := &store.Store{DB: opened}
	b.Cleanup(func() { testenv.OK(b, db.Close()) })
	backend, err := dlockredis.New(server.Client(b), nil)
	testenv.OK(b, err)
	deps := Deps{DB: db, Locks: locktest.NewClient(b, backend, dlock.Config{TTL: 10 * time.Second}), Wait: 10 * time.Second, Stripes: 16}
	deps.Backlog = NewBacklog(BacklogConfig{
		DB: db, Locks: deps.Locks, Queues: []Queue{redisstore.NewQueue(server.Client(b), db.ID())}, Capacity: buyers, Log: slog.Default(),
	})
	testenv.OK(b, db.Update(b.Context(), func(tx *store.Tx) error {
		if _, err := tx.SaveProduct(model.Product{SKU: "tea", Name: "Tea", Stock: stock}); err != nil || name != "striped" {
			return err
		}
		return tx.TakeFromAll(model.Item{SKU: "tea"}, deps.Stripes)
	}))
	var working sync.WaitGroup
	working.Go(func() { deps.Backlog.Work(b.Context()) })
	b.Cleanup(working.Wait)
	return deps
}

func measureSale(b *testing.B, name string, deps Deps) {
	strategy, err := New(name, deps)
	testenv.OK(b, err)
	waits, began := make([][]time.Duration, buyers), time.Now()
	var buying sync.WaitGroup
	for buyer := range buyers {
		buying.Go(func() {
			for asked := time.Now(); asked.Sub(began) < saleTime; asked = time.Now() {
				if err := buy(b, strategy, deps.Backlog); err == nil {
					waits[buyer] = append(waits[buyer], time.Since(asked))
				} else if !errors.Is(err, model.ErrContended) {
					b.Error(err)
					return
				}
			}
		})
	}
	buying.Wait()
	took, all := time.Since(began), slices.Sorted(slices.Values(slices.Concat(waits...)))

	left, err := deps.DB.Stock(b.Context(), "tea")
	testenv.OK(b, err)
	testenv.Equal(b, "units sold", stock-left.Total(), int64(len(all)))
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(len(all))/took.Seconds(), "orders/s")
	b.ReportMetric(all[len(all)/2].Seconds()*1000, "p50-ms")
	b.ReportMetric(all[len(all)*99/100].Seconds()*1000, "p99-ms")
}

// buy returns once the order is settled. One that is queued is polled for, as its buyer would.
func buy(b *testing.B, strategy Strategy, backlog *Backlog) error {
	order, _ := model.NewOrder([]model.Item{{SKU: "tea", Quantity: 1}}, model.RequestKey{})
	status, err := strategy.Place(b.Context(), order)
	for err == nil && status == model.Queued {
		time.Sleep(50 * time.Millisecond)
		_, err = backlog.Order(b.Context(), order.ID)
		if errors.Is(err, model.ErrNoOrder) {
			return nil
		}
	}
	return err
}
