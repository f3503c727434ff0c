package main

import (
	"context"
	"errors"
	"runtime"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/go-dlock/dlock"
)

// flat is how much dearer an operation may get at the largest size and still count as flat.
const flat = 1.5

func (l *lab) manyHeld(ctx context.Context, _ *serverSet) error {
	const count = 50_000
	locks, err := openDlock(ctx, "redis://"+l.addr)
	if err != nil {
		return err
	}
	defer locks.Close()
	heap, goroutines := liveHeap(), runtime.NumGoroutine()
	leases, err := takeMany(ctx, count, func(i int) *dlock.Locker { return locks.Mutex("held:" + strconv.Itoa(i)) })
	if err != nil {
		return err
	}

	before := l.usage(ctx)
	const held = 3 * peerTTL
	select {
	case <-time.After(held):
	case <-ctx.Done():
		return ctx.Err()
	}
	load := (l.usage(ctx).cpuSeconds - before.cpuSeconds) / held.Seconds()
	perLock := (liveHeap() - heap) / count
	goroutines = runtime.NumGoroutine() - goroutines

	lost := 0.0
	for _, lease := range leases {
		if lease.Unlock() != nil { // Redis confirms that it still held each
			lost++
		}
	}
	columns := []column{{"lost", 0}, {"goroutines", 0}, {"heap bytes/lock", 0}, {"Redis CPU, %", 0}}
	printTable("50,000 locks held by one client for three TTLs (one round)", columns, []string{"dlock"}, []figures{{lost, float64(goroutines), perLock, 100 * load}})
	wantAtMost("locks lost", lost, 0)
	wantAtMost("heap bytes a lock", perLock, 2048)
	return nil
}

func liveHeap() float64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

func takeMany(ctx context.Context, count int, locker func(int) *dlock.Locker) ([]*dlock.Lease, error) {
	leases := make([]*dlock.Lease, count)
	var group errgroup.Group
	group.SetLimit(100)
	for i := range leases {
		group.Go(func() (err error) {
			leases[i], err = locker(i).Lock(ctx)
			return err
		})
	}
	return leases, group.Wait()
}

// manyWaiters keeps the queue at its length: each goroutine joins it again as
// soon as it has had its turn.
func (l *lab) manyWaiters(ctx context.Context, _ *serverSet) error {
	return l.scale(ctx, "A hand-over and a new waiter, by length of queue", []int{100, 1000, 10_000}, func(locks *dlock.Client, waiters int) (figures, error) {
		var grants atomic.Int64
		var cost figures
		warmUp := l.duration / 2 // while the queue fills
		measured := make(chan struct{})
		time.AfterFunc(warmUp, func() {
			defer close(measured)
			cost = l.costOf(ctx, func() float64 {
				before := grants.Load()
				time.Sleep(l.duration)
				return float64(grants.Load() - before)
			})
		})
		_, err := repeat(ctx, waiters, warmUp+l.duration, func(ctx context.Context, _ int) error {
			return locks.Mutex("queue").Do(ctx, func(context.Context) error {
				grants.Add(1)
				return nil
			})
		})
		<-measured
		return cost, err
	})
}

func (l *lab) manyReaders(ctx context.Context, _ *serverSet) error {
	return l.scale(ctx, "A read lock and unlock, by number of other readers", []int{100, 1000}, func(locks *dlock.Client, readers int) (figures, error) {
		reader := locks.RWMutex("shared").Reader()
		others, err := takeMany(ctx, readers, func(int) *dlock.Locker { return reader })
		if err != nil {
			return nil, err
		}
		cost := l.costOf(ctx, func() float64 {
			var cycles []float64
			cycles, err = repeat(ctx, 1, l.duration, func(ctx context.Context, _ int) error {
				return reader.Do(ctx, func(context.Context) error { return nil })
			})
			return sum(cycles)
		})
		for _, lease := range others {
			err = errors.Join(err, lease.Unlock())
		}
		return cost, err
	})
}

// costOf returns the µs, elapsed and of the server's CPU, for each operation that run counts.
func (l *lab) costOf(ctx context.Context, run func() (operations float64)) figures {
	before, start := l.usage(ctx), time.Now()
	operations := run()
	return figures{time.Since(start).Seconds() * 1e6 / operations, (l.usage(ctx).cpuSeconds - before.cpuSeconds) * 1e6 / operations}
}

func (l *lab) scale(ctx context.Context, title string, sizes []int, measure func(*dlock.Client, int) (figures, error)) error {
	medians, err := l.interleave(ctx, len(sizes), func(i int) (figures, error) {
		locks, err := openDlock(ctx, "redis://"+l.addr)
		if err != nil {
			return nil, err
		}
		defer locks.Close()
		return measure(locks, sizes[i])
	})
	if err != nil {
		return err
	}
	var names []string
	for _, size := range sizes {
		names = append(names, strconv.Itoa(size))
	}
	printTable(title, []column{{"µs", 0}, {"Redis µs", 0}}, names, medians)
	wantAtMost("cost at the largest size against the smallest", medians[len(sizes)-1][0]/medians[0][0], flat)
	return nil
}
