package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/go-dlock/dlock"
)

// A comparison is the medians of each library: dlock's, then its peers'.
type comparison []figures

func (l *lab) compare(ctx context.Context, title string, columns []column, clients int, measure func([]*client) (figures, error)) (comparison, error) {
	medians, err := l.interleave(ctx, len(l.libraries), func(i int) (figures, error) {
		connected := make([]*client, clients)
		for j := range connected {
			c, err := l.libraries[i].connect()
			if err != nil {
				return nil, err
			}
			defer c.close()
			if err := c.do(ctx, "warm-up", func() {}); err != nil {
				return nil, err
			}
			connected[j] = c
		}
		measured, err := measure(connected)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", l.libraries[i].name, err)
		}
		return measured, nil
	})
	if err != nil {
		return nil, err
	}
	var names []string
	for _, lib := range l.libraries {
		names = append(names, lib.name)
	}
	printTable(title, columns, names, medians)
	return medians, nil
}

func (c comparison) hasPeers() bool { return len(c) > 1 }

// wantAgainstBest judges dlock's first figure, which is a rate.
func (c comparison) wantAgainstBest(ratio float64) {
	if c.hasPeers() {
		best := slices.MaxFunc(c[1:], func(a, b figures) int { return cmp.Compare(a[0], b[0]) })
		wantAtLeast("against the best peer", c[0][0]/best[0], ratio)
	}
}

// cycleRate returns the cycles a second of workers that each have a key to themselves.
func (l *lab) cycleRate(ctx context.Context, c *client, workers int) (float64, error) {
	keys, run := make([]string, workers), rand.Text()[:4] // not every store is emptied between runs
	for i := range keys {
		keys[i] = run + ":" + strconv.Itoa(i)
	}
	steps, err := repeat(ctx, workers, l.duration, func(ctx context.Context, worker int) error {
		return c.do(ctx, keys[worker], func() {})
	})
	return sum(steps) / l.duration.Seconds(), err
}

func (l *lab) uncontended(ctx context.Context, title string, workers int) (comparison, error) {
	columns := []column{{"cycles/s", 0}, {"round trips/cycle", 2}, {"Redis µs/cycle", 1}}
	return l.compare(ctx, title, columns, 1, func(clients []*client) (figures, error) {
		before := l.usage(ctx)
		rate, err := l.cycleRate(ctx, clients[0], workers)
		after, cycles := l.usage(ctx), rate*l.duration.Seconds()
		return figures{rate, (after.reads - before.reads) / cycles, (after.cpuSeconds - before.cpuSeconds) * 1e6 / cycles}, err
	})
}

func (l *lab) distinctKeys(ctx context.Context, _ *serverSet) error {
	c, err := l.uncontended(ctx, "100 goroutines on distinct keys", 100)
	c.wantAgainstBest(2.5)
	return err
}

func (l *lab) singleGoroutine(ctx context.Context, _ *serverSet) error {
	return l.aloneAgainst(ctx, "One goroutine", "redsync")
}

func (l *lab) asyncUnlock(ctx context.Context, _ *serverSet) error {
	return l.at(ctx, l.addr, "dlock, async unlock", dlock.WithAsyncUnlock()).aloneAgainst(ctx, "One goroutine that does not wait for its unlocks", "SET NX")
}

func (l *lab) aloneAgainst(ctx context.Context, title, peer string) error {
	c, err := l.uncontended(ctx, title, 1)
	if c.hasPeers() {
		wantAtLeast("against "+peer, c[0][0]/c[slices.IndexFunc(l.libraries, func(lib library) bool { return lib.name == peer })][0], 1)
	}
	return err
}

func (l *lab) tenfold(ctx context.Context, _ *serverSet) error {
	_, errDistinct := l.uncontended(ctx, "1000 goroutines on distinct keys", 1000)
	_, errHot := l.contended(ctx, "", 1000, sleepHold)
	return errors.Join(errDistinct, errHot)
}
