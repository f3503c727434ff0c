//go:build unix

package chaos

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"syscall"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/chaos/history"
	"github.com/go-dlock/dlock/chaos/plan"
	"github.com/go-dlock/dlock/internal/testenv"
)

// A fault lasts from when it strikes until it is healed. One of the store has no victim.
type fault struct {
	name   string
	effect history.Effect // if it has no victim
	inject func(r *run, victim *worker) (heal func())
}

var (
	kill = fault{"kill -9", history.Harmless, func(r *run, w *worker) func() {
		w.kill()
		r.record(func(h *history.History) {
			h.Kills = append(h.Kills, history.Kill{Worker: w.assignment.Worker, At: history.Now()})
		})
		return w.start
	}}
	freeze            = fault{"freeze", history.Harmless, func(r *run, w *worker) func() { return w.Freeze(r) }}
	freezeBeforeFence = freezeAt(plan.FreezeBeforeFence)
	freezeBeforeWrite = freezeAt(plan.FreezeBeforeWrite)
	partition         = disturb("partition", testenv.HoldUntil)

	dropReplies = func(<-chan struct{}) testenv.Rule {
		return func(c *testenv.Chunk) bool { return !c.IsReply || rand.N(10) > 0 || testenv.Sever(c) }
	}
	delay = func(<-chan struct{}) testenv.Rule {
		return func(c *testenv.Chunk) bool { return testenv.Delay(rand.N(300 * time.Millisecond))(c) }
	}
)

var workerFaults = []fault{
	kill, freeze, freezeBeforeFence, freezeBeforeWrite, partition,
	{"partition from one server", history.Harmless, func(r *run, w *worker) func() { return w.proxies[r.random.IntN(len(w.proxies))].Cut() }},
	disturb("dropped replies", dropReplies),
	disturb("delay", delay),
	disturb("held replies", func(healed <-chan struct{}) testenv.Rule {
		return func(c *testenv.Chunk) bool { return !c.IsReply || testenv.HoldUntil(healed)(c) }
	}),
	// The client gives these up for lost, and they arrive after what it sends next.
	disturb("late requests", func(healed <-chan struct{}) testenv.Rule {
		return func(c *testenv.Chunk) bool {
			if !c.IsReply && rand.N(10) == 0 {
				c.HangUp()
				c.Hold(healed)
			}
			return true
		}
	}),
}

// sharedFaults can strike any store.
var sharedFaults = []fault{
	disturb("dropped replies for all", dropReplies),
	disturb("delay for all", delay),
	ofStore("revocations", history.Outage, (*run).keepRevoking),
	ofStore("a crowd on one key", history.Harmless, func(r *run) func() {
		w := r.workers[0]
		w.tellIfAlive(plan.Gather)
		return func() { w.tellIfAlive(plan.Disperse) }
	}),
}

// disturb applies a rule to all the traffic of its victim or, without one, of every worker.
func disturb(name string, rule func(healed <-chan struct{}) testenv.Rule) fault {
	return fault{name, history.Outage, func(r *run, victim *worker) func() {
		healed, victims := make(chan struct{}), r.workers
		if victim != nil {
			victims = []*worker{victim}
		}
		apply := func(rule testenv.Rule) {
			for _, w := range victims {
				for _, proxy := range w.proxies {
					proxy.Apply(rule)
				}
			}
		}
		apply(rule(healed))
		return func() {
			apply(nil)
			close(healed)
		}
	}}
}

// freezeAt has the victim stop itself while it holds the counter's lock. If
// another fault keeps it from that lock, it is frozen wherever it is.
func freezeAt(point string) fault {
	return fault{point, history.Harmless, func(r *run, w *worker) func() {
		before := w.Output.Count(plan.Frozen)
		w.tell(point)
		for end := time.Now().Add(time.Second); time.Now().Before(end); time.Sleep(5 * time.Millisecond) {
			if w.Output.Count(plan.Frozen) > before {
				return func() { w.Signal(r, syscall.SIGCONT) }
			}
		}
		w.tell("never mind")
		time.Sleep(50 * time.Millisecond) // for it to hear that, or else to have stopped
		return w.Freeze(r)
	}}
}

func (r *run) keepRevoking() (stop func()) {
	conn, err := r.store.Open(nil)
	testenv.OK(r, err)
	operator, err := dlock.New(conn.Backend, &dlock.Config{TTL: plan.TTL, Logger: slog.New(slog.DiscardHandler)})
	testenv.OK(r, err)
	ctx, cancel := context.WithCancel(r.Context())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			page, _ := operator.List(ctx, dlock.Query{}) // there will be another
			for _, lock := range page.Locks {
				for _, holder := range lock.Holders {
					_ = operator.Revoke(ctx, lock.Key, holder.ID) // most have let go by now
				}
			}
		}
	}()
	return func() {
		cancel()
		<-stopped
		testenv.OK(r, operator.Close())
		conn.HangUp()
	}
}
