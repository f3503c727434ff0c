package main

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// A counter is one way for goroutines of one process to count together.
type counter struct {
	name  string
	add   func(worker int)
	total func() int64
}

func inProcessCounters() []counter {
	var (
		mu      sync.Mutex
		guarded int64
		single  atomic.Int64
		stripes [16]struct {
			atomic.Int64
			_ [120]byte // so that no two share a cache line, or a pair that is fetched together
		}
	)
	return []counter{
		{"sync.Mutex", func(int) {
			mu.Lock()
			guarded++
			mu.Unlock()
		}, func() int64 { return guarded }},
		{"atomic", func(int) { single.Add(1) }, single.Load},
		{"16 stripes", func(worker int) { stripes[worker%len(stripes)].Add(1) }, func() (sum int64) {
			for i := range stripes {
				sum += stripes[i].Load()
			}
			return sum
		}},
	}
}

func (l *lab) ladder(ctx context.Context, _ *serverSet) error {
	var names []string
	for _, c := range inProcessCounters() {
		names = append(names, c.name)
	}
	medians, err := l.interleave(ctx, len(names), func(i int) (figures, error) { return count(inProcessCounters()[i], l.duration) })
	if err == nil {
		printTable("100 goroutines adding to one counter", []column{{"million adds/s", 1}}, names, medians)
	}
	return err
}

func count(c counter, d time.Duration) (figures, error) {
	const workers, burst = 100, 1000
	var over atomic.Bool
	var made atomic.Int64
	var working sync.WaitGroup
	began := time.Now()
	time.AfterFunc(d, func() { over.Store(true) })
	for worker := range workers {
		working.Go(func() {
			for !over.Load() {
				for range burst {
					c.add(worker)
				}
				made.Add(burst)
			}
		})
	}
	working.Wait()
	if c.total() != made.Load() {
		return nil, fmt.Errorf("%s counted %d of %d", c.name, c.total(), made.Load())
	}
	return figures{float64(made.Load()) / 1e6 / time.Since(began).Seconds()}, nil
}
