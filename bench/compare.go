package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"time"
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

func (c comparison) peers(column int) (values []float64) {
	for _, row := range c[1:] {
		values = append(values, row[column])
	}
	return values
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
	if c.hasPeers() {
		wantAtLeast("cycles/s against the fastest peer", c[0][0]/slices.Max(c.peers(0)), 3)
	}
	return err
}

func (l *lab) singleGoroutine(ctx context.Context, _ *serverSet) error {
	c, err := l.uncontended(ctx, "One goroutine", 1)
	if c.hasPeers() {
		redsync := slices.IndexFunc(l.libraries, func(lib library) bool { return lib.name == "redsync" })
		wantAtLeast("cycles/s against redsync", c[0][0]/c[redsync][0], 1)
		wantAtMost("round trips a cycle", c[0][1], 2.01) // the bench's own calls count too
	}
	return err
}

func (l *lab) contended(ctx context.Context, title string, workers int) (comparison, error) {
	columns := []column{{"grants/s", 0}, {"worst wait, ms", 0}, {"Jain fairness", 3}, {"held, µs", 0}, {"idle, µs", 0}, {"busy, %", 0}}
	return l.compare(ctx, title, columns, 4, func(clients []*client) (figures, error) {
		worst := make([]time.Duration, workers)
		var inside, overlaps atomic.Int32
		var held atomic.Int64 // more than 1 ms a grant: Go rounds a sleep up when the network interrupts it
		grants, err := repeat(ctx, workers, l.duration, func(ctx context.Context, worker int) error {
			asked, entered := time.Now(), time.Time{}
			defer func() { worst[worker] = max(worst[worker], cmp.Or(entered, time.Now()).Sub(asked)) }()
			return clients[worker%len(clients)].do(ctx, "hot", func() {
				entered = time.Now()
				if inside.Add(1) > 1 {
					overlaps.Add(1)
				}
				time.Sleep(time.Millisecond)
				held.Add(int64(time.Since(entered)))
				inside.Add(-1)
			})
		})
		if overlaps.Load() > 0 {
			err = errors.New("two goroutines held the lock at once")
		}
		rate, heldEach := sum(grants)/l.duration.Seconds(), float64(held.Load())/1e3/sum(grants)
		return figures{rate, slices.Max(worst).Seconds() * 1000, jain(grants), heldEach, 1e6/rate - heldEach, heldEach * rate / 1e4}, err
	})
}

func (l *lab) hotKey(ctx context.Context, _ *serverSet) error {
	c, err := l.contended(ctx, "100 goroutines in 4 clients on one key, holding 1 ms", 100)
	if c.hasPeers() {
		wantAtLeast("grants/s against the best peer", c[0][0]/slices.Max(c.peers(0)), 1)
		wantAtMost("worst wait against the best peer", c[0][1]/slices.Min(c.peers(1)), 0.1)
		wantAtLeast("fairness", c[0][2], 0.99)
		wantAtLeast("busy, %", c[0][5], 85)
	}
	return err
}

func (l *lab) tenfold(ctx context.Context, _ *serverSet) error {
	_, errDistinct := l.uncontended(ctx, "1,000 goroutines on distinct keys", 1000)
	_, errHot := l.contended(ctx, "1,000 goroutines in 4 clients on one key, holding 1 ms", 1000)
	return errors.Join(errDistinct, errHot)
}
