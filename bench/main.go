// Bench measures dlock beside other Go lock libraries, on servers that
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
	"github.com/redis/go-redis/v9/logging"
)

// A lab is what to measure, and for how long.
type lab struct {
	addr      string          // of the single server
	servers   []*redis.Client // those that are emptied and metered
	profiling bool
	rounds    int
	duration  time.Duration
	libraries []library // dlock first
}

type scenario struct {
	name string
	run  func(*lab, context.Context, *serverSet) error
}

var scenarios = []scenario{
	{"distinct", (*lab).distinctKeys},
	{"single", (*lab).singleGoroutine},
	{"async", (*lab).asyncUnlock},
	{"hot", (*lab).hotKey},
	{"handoff", (*lab).localHandoff},
	{"latency", (*lab).withLatency},
	{"tenfold", (*lab).tenfold},
	{"held", (*lab).manyHeld},
	{"waiters", (*lab).manyWaiters},
	{"readers", (*lab).manyReaders},
	{"crowd", (*lab).crowd},
	{"cluster", (*lab).onCluster},
	{"redlock", (*lab).onRedlock},
	{"silent", (*lab).silentMinority},
	{"backends", (*lab).everyBackend},
	{"sql", (*lab).inSQL},
	{"middleware", (*lab).middleware},
	{"http", (*lab).overHTTP},
	{"listing", (*lab).listing},
	{"observers", (*lab).observers},
	{"ladder", (*lab).ladder},
}

func main() {
	log.SetFlags(0)
	logging.Disable() // go-redis reports on the servers that are meant to be silent
	l := new(lab)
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
	var shared serverSet
	defer shared.close()
	addrs := shared.servers(1)
	if shared.err != nil {
		return shared.err
	}
	l.addr, l.servers, l.profiling = addrs[0], shared.watch(addrs), profile != ""
	l.libraries = l.at(ctx, l.addr, "dlock").libraries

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
	}

	fmt.Printf("%s, %d CPUs shared with Redis %s; medians of %d rounds of %v\n", runtime.Version(), runtime.NumCPU(),
		l.servers[0].InfoMap(ctx, "server").Item("Server", "redis_version"), l.rounds, l.duration)
	for _, s := range chosen {
		var own serverSet
		err := s.run(l, ctx, &own)
		own.close()
		if err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
	}
	return nil
}

// contestants returns libraries or, for a profile, only the first: dlock.
func (l *lab) contestants(libraries ...library) []library {
	if l.profiling {
		return libraries[:1]
	}
	return libraries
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
