package monitor

import (
	"fmt"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver/dlockredis"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/redistest"
)

// BenchmarkSnapshot runs on one Redis, while 50,000 locks are held and renewed.
func BenchmarkSnapshot(b *testing.B) {
	server := redistest.Start(b)
	connect := func() *dlock.Client {
		backend, err := dlockredis.New(server.Client(b), nil)
		testenv.OK(b, err)
		return locktest.NewClient(b, backend, dlock.Config{TTL: 10 * time.Second})
	}
	var taking errgroup.Group
	taking.SetLimit(100)
	for app, i := connect(), 0; i < 50_000; i++ {
		taking.Go(func() error {
			_, err := app.Mutex(fmt.Sprint("order:", i), dlock.WithLabels(map[string]string{"route": "/orders"})).Lock(b.Context())
			return err
		})
	}
	testenv.OK(b, taking.Wait())
	m := New(connect())
	defer m.Close()
	take := func() *Snapshot {
		snapshot, err := m.takeSnapshot(b.Context())
		testenv.OK(b, err)
		testenv.Equal(b, "locks", snapshot.totals.Locks, 50_000)
		return snapshot
	}

	b.Run("take", func(b *testing.B) {
		for b.Loop() {
			take()
		}
	})
	b.Run("search", func(b *testing.B) {
		for snapshot := take(); b.Loop(); {
			snapshot.Search(Search{Text: "499", Order: ByAge, Limit: 50})
		}
	})
}
