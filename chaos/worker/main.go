//go:build unix

// Worker is one process of a run. It takes every kind of lock, and writes what it
// believes to descriptor 3. Its argument is a [plan.Assignment] as JSON.
package main

import (
	"bufio"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"log"
	"log/slog"
	"math/rand/v2"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib" // the driver
	"github.com/redis/go-redis/v9/logging"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/chaos/history"
	"github.com/go-dlock/dlock/chaos/plan"
	"github.com/go-dlock/dlock/internal/testenv"
)

type worker struct {
	plan.Assignment
	locks    *dlock.Client
	journal  *os.File
	freezeAt atomic.Pointer[string]
	crowding atomic.Bool
}

func main() {
	logging.Disable()
	w := &worker{journal: os.NewFile(3, "history")}
	must(json.Unmarshal([]byte(os.Args[1]), &w.Assignment))
	before := runtime.NumGoroutine()
	w.run()
	if !testenv.Eventually(func() bool { return runtime.NumGoroutine() <= before }) {
		var stacks strings.Builder
		must(pprof.Lookup("goroutine").WriteTo(&stacks, 1))
		w.anomaly("goroutines are left after Close: %s", stacks.String())
	}
}

func (w *worker) run() {
	db, err := sql.Open("pgx", w.Database)
	must(err)
	defer db.Close()
	store, err := w.Store.Open(w.Proxies)
	must(err)
	defer store.HangUp()
	w.locks, err = dlock.New(store.Backend, &dlock.Config{TTL: plan.TTL, Logger: slog.New(slog.DiscardHandler)})
	must(err)
	defer w.locks.Close()

	ctx, rest := context.WithCancel(context.Background())
	defer rest()
	var working sync.WaitGroup
	for i, act := range slices.Concat(w.acts(db), w.guardedActs(store, db)) {
		working.Go(func() {
			for random := rand.New(rand.NewPCG(w.Seed, uint64(i))); ctx.Err() == nil; {
				act(ctx, random)
			}
		})
	}
	fmt.Println(plan.Started)
	for orders := bufio.NewScanner(os.Stdin); orders.Scan(); {
		switch order := orders.Text(); order {
		case plan.Rest:
			rest()
			working.Wait()
			fmt.Println(plan.Idle)
		case plan.Gather, plan.Disperse:
			w.crowding.Store(order == plan.Gather)
		default:
			w.freezeAt.Store(&order)
		}
	}
}

// record makes one write, so that being killed loses nothing that was recorded.
func (w *worker) record(e history.Event) {
	line, err := json.Marshal(e)
	must(err)
	_, err = w.journal.Write(append(line, '\n'))
	must(err)
}

func (w *worker) anomaly(format string, args ...any) {
	w.record(history.Event{Anomaly: fmt.Sprintf("worker %d: %.3000s", w.Worker, fmt.Sprintf(format, args...))})
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
