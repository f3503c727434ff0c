// Bench measures dlock beside other Go lock libraries, on a Redis server that
// it starts itself. docs/performance.md explains the scenarios.
//
//	go run -C bench . [flags] [scenario...]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock/internal/testenv/redistest"
)

// A lab is the server, and how long to measure on it.
type lab struct {
	addr      string
	rdb       *redis.Client
	rounds    int
	duration  time.Duration
	libraries []library // dlock first
}

type scenario struct {
	name string
	run  func(*lab, context.Context) error
}

var scenarios = []scenario{
	{"distinct", (*lab).distinctKeys},
	{"single", (*lab).singleGoroutine},
	{"hot", (*lab).hotKey},
	{"held", (*lab).manyHeld},
	{"waiters", (*lab).manyWaiters},
	{"readers", (*lab).manyReaders},
}

func main() {
	log.SetFlags(0)
	l := &lab{libraries: libraries}
	flag.IntVar(&l.rounds, "rounds", 5, "how many rounds to take the median of")
	flag.DurationVar(&l.duration, "duration", 3*time.Second, "length of each measurement")
	profile := flag.String("cpuprofile", "", "run dlock alone, and write its CPU profile to this `file`")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt) // cancellable, as a request's is
	err := l.run(ctx, flag.Args(), *profile)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func (l *lab) run(ctx context.Context, names []string, profile string) error {
	chosen, err := choose(names)
	if err != nil {
		return err
	}
	if l.rounds < 1 || l.duration <= 0 {
		return errors.New("-rounds and -duration must be positive")
	}
	server, err := redistest.Launch(os.TempDir())
	if err != nil {
		return err
	}
	defer server.Close()
	l.addr, l.rdb = server.Addr, redis.NewClient(&redis.Options{Addr: server.Addr})
	defer l.rdb.Close()

	if profile != "" {
		file, err := os.Create(profile)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
		l.libraries = l.libraries[:1]
	}

	fmt.Printf("%s, %d CPUs shared with Redis %s; medians of %d rounds of %v\n", runtime.Version(), runtime.NumCPU(),
		l.rdb.InfoMap(ctx, "server").Item("Server", "redis_version"), l.rounds, l.duration)
	for _, s := range chosen {
		if err := s.run(l, ctx); err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
	}
	return nil
}

func choose(names []string) ([]scenario, error) {
	if len(names) == 0 {
		return scenarios, nil
	}
	var known []string
	for _, s := range scenarios {
		known = append(known, s.name)
	}
	var chosen []scenario
	for _, name := range names {
		i := slices.Index(known, name)
		if i < 0 {
			return nil, fmt.Errorf("no scenario is named %q; there are %s", name, strings.Join(known, ", "))
		}
		chosen = append(chosen, scenarios[i])
	}
	return chosen, nil
}
