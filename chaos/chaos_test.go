//go:build unix

package chaos

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/redis/go-redis/v9/logging"

	"github.com/go-dlock/dlock/chaos/history"
	"github.com/go-dlock/dlock/chaos/plan"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/sqltest"
)

var (
	seed     = flag.Uint64("seed", rand.Uint64N(1e6), "of the first round's schedule")
	duration = flag.Duration("duration", 10*time.Second, "of the faults in each round")
	rounds   = flag.Int("rounds", 1, "on each topology, each with new servers and the next seed")
	rushers  = flag.Int("rushers", 2, "goroutines in each worker that only add to the grants")
)

func init() { logging.Disable() }

func TestPromisesHoldUnderFaults(t *testing.T) {
	current, previous, postgres := buildWorker(t), buildReleasedWorker(t), sqltest.StartPostgreSQL(t)
	var all history.Totals
	table := "| Topology | Grants | Faults | Leases lost | Increments | Fenced off | Guarded runs | Slowest recovery |\n|---|--:|--:|--:|--:|--:|--:|--:|\n"
	for i, topology := range topologies {
		t.Run(topology.name, func(t *testing.T) {
			var totals history.Totals
			for round := range uint64(*rounds) {
				t.Run(fmt.Sprint("seed=", *seed+round), func(t *testing.T) {
					s, workers := topology.start(testenv.NewNetwork(t)), crew{[]string{current}, *rushers}
					if topology.released && (*seed+round+uint64(i))%3 == 0 {
						workers.programs = append(workers.programs, previous)
					} else {
						s.faults = append(s.faults, s.clockFaults...)
					}
					r := startRun(t, *seed+round, workers, s, postgres)
					r.injectFaults(*duration)
					h := r.finish()
					report(t, h, h.Check(r.promises()))
					totals = totals.Plus(h.Totals(r.promises()))
				})
			}
			all, table = all.Plus(totals), table+tableRow(topology.name, totals)
		})
	}
	fmt.Print(table + tableRow("All", all))
}

func tableRow(name string, t history.Totals) string {
	return fmt.Sprintf("| %s | %d | %d | %d | %d | %d | %d | %.1f s |\n", name, t.Grants, t.Faults, t.Lost, t.Increments, t.Fenced, t.GuardedRuns, t.SlowestRecovery.Seconds())
}

// report keeps the history of a run that has failed.
func report(t *testing.T, h *history.History, violations []history.Violation) {
	if len(violations) == 0 {
		return
	}
	file, err := os.CreateTemp("", "dlock-history-*.json")
	testenv.OK(t, err)
	defer file.Close()
	testenv.OK(t, json.NewEncoder(file).Encode(h))
	for _, v := range violations[:min(len(violations), 10)] {
		t.Errorf("%s: %s", v.Property, v.Detail)
	}
	for _, e := range h.Episodes {
		t.Logf("from %v to %v: %s", e.Began, e.Healed, strings.Join(e.Faults, ", "))
	}
	t.Logf("%d violations in all; the history is in %s", len(violations), file.Name())
}

const lua = "driver/dlockredis/internal/protocol/lua/"

// Each of these builds dlock with protections removed, and strikes the faults that they are for.
func TestCheckerReportsABrokenDlock(t *testing.T) {
	postgres := sqltest.StartPostgreSQL(t)
	onAWorker := func(f fault) func(*run) { return func(r *run) { r.episode(2*plan.TTL, injection{f, r.workers[0]}) } }
	named := func(r *run, name string) injection {
		faults := slices.Concat(r.store.faults, r.store.clockFaults)
		return injection{fault: faults[slices.IndexFunc(faults, func(f fault) bool { return f.name == name })]}
	}
	for name, c := range map[string]struct {
		changes []sabotage
		strike  func(*run)
		want    []history.Property
	}{
		"owner check": {
			[]sabotage{{lua + "operations.lua", "local held = tokenOf(lock, record)", "local held = lock.count > 0 and lock.mode == 'x' or tokenOf(lock, record)"}},
			onAWorker(freezeBeforeFence), []history.Property{history.Exclusion},
		},
		"expiry timer": {
			[]sabotage{{"internal/renewal/clock.go", "term.Start.Add(term.Length - term.Length/20 - 5*time.Millisecond)", "term.Start.Add(time.Hour)"}},
			onAWorker(partitionedFreeze), []history.Property{history.Exclusion},
		},
		"fence": {
			[]sabotage{{"guard/sqlfence/sqlfence.go", "err := d.check(ctx, tx, lease)", "err := lease.Err()"}},
			onAWorker(freezeBeforeWrite), []history.Property{history.Linearizable, history.NoLostUpdate},
		},
		"full store": {
			[]sabotage{
				{lua + "call.lua", "local DONE = 0", "local DONE = 0 redis.call('SET', 'dlock:probe:', '', 'PX', '1')"},
				{"guard/internal/state/change.lua", "found and #ARGV[3] <= #found", "false"},
				{"guard/idempotency/running.go", "r.insist(last); err != nil", "r.insist(last); false"},
				{"guard/cronlock/internal/runner/runner.go", "takenElsewhere := record.giveBack(ctx); takenElsewhere", "record.giveBack(ctx); true"},
			},
			func(r *run) { r.episode(3*plan.TTL, named(r, fullStore)) },
			[]history.Property{history.LeasesLast, history.WorkOnce, history.NoLostRun},
		},
		"wrong clock": {
			[]sabotage{
				{lua + "tokens.lua", "counter and math.min(clock, clients) or clients", "clock"},
				{lua + "holders.lua", "lock.value and left > ttlOf(lock.value)", "false"},
				{"guard/cronlock/internal/runner/record.go", "max(time.Until(start.Add(period)), 0) + r.retention", "1"},
			},
			func(r *run) {
				r.episode(0, injection{freezeBeforeFence, r.workers[0]}, named(r, "every clock an hour back"), injection{kill, r.workers[0]})
				r.episode(0, named(r, restartWithWrongClock))
			},
			[]history.Property{history.Progress, history.RisingTokens, history.NoDoubledRun},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := startRun(t, *seed, crew{programs: []string{buildWorker(t, c.changes...)}}, startRedis(testenv.NewNetwork(t)), postgres)
			c.strike(r)
			violations := r.finish().Check(r.promises())
			for _, property := range c.want {
				if i := slices.IndexFunc(violations, func(v history.Violation) bool { return v.Property == property }); i < 0 {
					t.Errorf("it found no violation of %s, but %v", property, violations)
				} else {
					t.Logf("as it should, it reports %s: %s", property, violations[i].Detail)
				}
			}
		})
	}
}

// partitionedFreeze thaws its victim before the store can tell it anything.
var partitionedFreeze = fault{"freeze, and then partition", history.Harmless, func(r *run, w *worker) func() {
	thaw, rejoin := freezeBeforeFence.inject(r, w), partition.inject(r, w)
	return func() {
		thaw()
		time.Sleep(plan.TTL / 2)
		rejoin()
	}
}}
