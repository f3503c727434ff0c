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
)

func init() { logging.Disable() }

func TestPromisesHoldUnderFaults(t *testing.T) {
	program, postgres := buildWorker(t), sqltest.StartPostgreSQL(t)
	var all history.Totals
	table := "| Topology | Grants | Faults | Leases lost | Increments | Fenced off | Slowest recovery |\n|---|--:|--:|--:|--:|--:|--:|\n"
	for _, topology := range topologies {
		t.Run(topology.name, func(t *testing.T) {
			var totals history.Totals
			for round := range uint64(*rounds) {
				t.Run(fmt.Sprint("seed=", *seed+round), func(t *testing.T) {
					r := startRun(t, *seed+round, program, topology.start(t), postgres)
					r.injectFaults(*duration)
					h := r.finish()
					report(t, h, h.Check(r.promises()))
					totals = totals.Plus(h.Totals(r.promises().Keys))
				})
			}
			all, table = all.Plus(totals), table+tableRow(topology.name, totals)
		})
	}
	fmt.Print(table + tableRow("All", all))
}

func tableRow(name string, t history.Totals) string {
	return fmt.Sprintf("| %s | %d | %d | %d | %d | %d | %.1f s |\n", name, t.Grants, t.Faults, t.Lost, t.Increments, t.Fenced, t.SlowestRecovery.Seconds())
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

// Each of these builds dlock with one protection removed, and freezes a holder past its lease.
func TestCheckerReportsABrokenDlock(t *testing.T) {
	postgres := sqltest.StartPostgreSQL(t)
	for name, c := range map[string]struct {
		sabotage
		fault
		want []history.Property
	}{
		"owner check": {
			sabotage{"driver/dlockredis/internal/protocol/lua/operations.lua", "local held = tokenOf(lock, record)", "local held = lock.count > 0 and lock.mode == 'x' or tokenOf(lock, record)"},
			freezeBeforeFence, []history.Property{history.Exclusion},
		},
		"expiry timer": {
			sabotage{"internal/renewal/clock.go", "term.Start.Add(term.Length - term.Length/20 - 5*time.Millisecond)", "term.Start.Add(time.Hour)"},
			partitionedFreeze, []history.Property{history.Exclusion},
		},
		"fence": {
			sabotage{"guard/sqlfence/sqlfence.go", "err := d.check(ctx, tx, lease)", "err := lease.Err()"},
			freezeBeforeWrite, []history.Property{history.Linearizable, history.NoLostUpdate},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := startRun(t, *seed, buildWorker(t, c.sabotage), startRedis(t), postgres)
			r.episode(2*plan.TTL, injection{c.fault, r.workers[0]})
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
var partitionedFreeze = fault{"freeze, and then partition", func(r *run, w *worker) func() {
	thaw, rejoin := freezeBeforeFence.inject(r, w), partition.inject(r, w)
	return func() {
		thaw()
		time.Sleep(plan.TTL / 2)
		rejoin()
	}
}}
