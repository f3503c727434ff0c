// Package contention is the load test of "dlock bench".
package contention

import (
	"context"
	"crypto/rand"
	mathrand "math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-dlock/dlock"
)

// A Plan has each worker take one of the keys at random, hold it, release it, and start again.
type Plan struct {
	Workers, Keys  int
	Hold, Duration time.Duration
}

// A Test is one run of a plan, on keys that nobody else uses.
type Test struct {
	plan    Plan
	clients []*dlock.Client
	prefix  string
	inside  []atomic.Int32 // by key

	mu sync.Mutex
	stats
}

// New returns a test whose workers are spread over clients.
func New(plan Plan, clients []*dlock.Client) *Test {
	return &Test{
		plan: plan, clients: clients, prefix: "dlock-bench:" + rand.Text()[:8] + ":",
		inside: make([]atomic.Int32, plan.Keys), stats: newStats(plan.Workers),
	}
}

// Connect has every client take a lock, so that a store which is down fails at
// once, and the time to connect is not measured as a wait.
func (t *Test) Connect(ctx context.Context) error {
	for _, client := range t.clients {
		if err := client.Mutex(t.prefix+"0").TryDo(ctx, func(context.Context) error { return nil }); err != nil {
			return err
		}
	}
	return nil
}

// Run lasts for the plan's duration or until ctx ends, and leaves no lock held.
func (t *Test) Run(ctx context.Context) Result {
	ctx, stop := context.WithCancel(ctx) // a deadline would be one more timer in each call
	defer stop()
	defer time.AfterFunc(t.plan.Duration, stop).Stop()
	began := time.Now()
	var working sync.WaitGroup
	for worker := range t.plan.Workers {
		working.Go(func() {
			ctx, cancel := context.WithCancel(ctx) // so that workers do not contend for their parent
			defer cancel()
			for ctx.Err() == nil {
				t.cycle(ctx, worker)
			}
		})
	}
	<-ctx.Done()
	took := time.Since(began)
	working.Wait()
	return t.result(t.plan, len(t.clients), took)
}

// Progress returns the grants and the errors so far.
func (t *Test) Progress() (grants, errs int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.waits.TotalCount(), t.errors
}

func (t *Test) cycle(ctx context.Context, worker int) {
	key, asked := mathrand.IntN(t.plan.Keys), time.Now()
	lease, err := t.clients[worker%len(t.clients)].Mutex(t.prefix + strconv.Itoa(key)).Lock(ctx)
	waited := time.Since(asked)
	if err != nil && ctx.Err() != nil {
		t.record(func() { t.interrupted(waited, err) })
		return
	} else if err != nil {
		t.record(func() { t.fail(err) })
		sleep(ctx, nil, 100*time.Millisecond)
		return
	}

	overlaps := t.inside[key].Add(1) > 1
	if t.plan.Hold > 0 {
		sleep(ctx, lease.Done(), t.plan.Hold)
	}
	t.inside[key].Add(-1)
	held := time.Since(asked) - waited
	err = lease.Unlock()
	t.record(func() {
		t.grant(worker, waited, held, overlaps)
		if err != nil {
			t.fail(err)
		}
	})
}

func (t *Test) record(change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change()
}

func sleep(ctx context.Context, lost <-chan struct{}, d time.Duration) {
	select {
	case <-time.After(d):
	case <-lost:
	case <-ctx.Done():
	}
}
