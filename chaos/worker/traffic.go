//go:build unix

package main

import (
	"context"
	"database/sql"
	"math/rand/v2"
	"strconv"
	"sync"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/chaos/history"
	"github.com/go-dlock/dlock/chaos/plan"
)

// An act is what one goroutine does, over and over.
type act func(context.Context, *rand.Rand)

var (
	exclusive = history.Lease{}
	shared    = history.Lease{Shared: true}
	permit    = history.Lease{Limit: plan.Permits}
)

func (w *worker) acts(db *sql.DB) []act {
	handoff, async := dlock.WithLocalHandoff(plan.TTL/2), dlock.WithAsyncUnlock()
	opts := [][]dlock.Option{nil, {handoff}, {async, dlock.WithMaxWaiters(4)}, {handoff, async}}[w.Worker%4]
	withOpts := history.Lease{Local: w.Worker%2 == 1}
	mutex, rw := w.holding(w.locks.Mutex(plan.Mutex, opts...), withOpts), w.locks.RWMutex(plan.ReadWrite, opts...)
	read := w.holding(rw.Reader(), history.Lease{Shared: true, Local: withOpts.Local})
	acts := []act{mutex, mutex, read, read, w.holding(rw.Writer(), withOpts), w.transfer, w.nest, w.outlast, w.incrementing(db), w.crowd, w.stay}
	if w.Store.Kind != plan.ZooKeeper {
		acts = append(acts, w.ticketing(w.locks.Mutex(plan.Mutex), exclusive), w.ticketing(w.locks.RWMutex(plan.ReadWrite).Reader(), shared))
	}
	for range w.Rushers {
		acts = append(acts, func(ctx context.Context, random *rand.Rand) {
			w.holding(w.locks.Mutex("rush:"+strconv.Itoa(random.IntN(8*w.Rushers)), opts...), withOpts)(ctx, random)
		})
	}
	if w.Store.Kind != plan.Redlock {
		semaphore := w.holding(w.locks.Semaphore(plan.Semaphore, plan.Permits), permit)
		acts = append(acts, semaphore, semaphore)
	}
	for n := range 4 {
		acts = append(acts, w.holding(w.locks.Mutex(plan.OwnKey(w.Worker, n), opts...), withOpts))
	}
	return acts
}

func moment(random *rand.Rand) time.Duration {
	return time.Duration(random.Int64N(int64(4 * time.Millisecond)))
}

// holding rests between holds, so that locks are sometimes free, and the machine has time to spare.
func (w *worker) holding(locker *dlock.Locker, kind history.Lease) act {
	return func(ctx context.Context, random *rand.Rand) {
		if t := w.take(ctx, random, locker, kind); t != nil {
			t.work(ctx, moment(random))
			t.end()
		}
		sleep(ctx, 3*moment(random))
	}
}

// transfer names two accounts in either order.
func (w *worker) transfer(ctx context.Context, random *rand.Rand) {
	order := random.Perm(len(plan.Accounts))
	w.holding(w.locks.Multi([]string{plan.Accounts[order[0]], plan.Accounts[order[1]]}), exclusive)(ctx, random)
}

// nest re-enters one account, and then waits for a later one under it.
func (w *worker) nest(ctx context.Context, random *rand.Rand) {
	first := random.IntN(len(plan.Accounts) - 1)
	locker := w.locks.Mutex(plan.Accounts[first])
	outer := w.take(ctx, random, locker, exclusive)
	if outer == nil {
		return
	}
	defer outer.end()
	ctx = outer.Context(ctx)
	if inner, err := locker.TryLock(ctx); err == nil {
		if inner.Token() != outer.Token() {
			w.anomaly("re-entry gave token %d inside %d", inner.Token(), outer.Token())
		}
		_ = inner.Unlock() // which must release nothing
	} else if ctx.Err() == nil && outer.isValid() {
		w.anomaly("re-entry failed: %v", err)
	}
	w.holding(w.locks.Mutex(plan.Accounts[first+1]), exclusive)(ctx, random)
}

// outlast holds a lock for up to three TTLs, so that faults meet its renewals.
func (w *worker) outlast(ctx context.Context, random *rand.Rand) {
	if t := w.take(ctx, random, w.locks.Mutex([]string{"long:a", "long:b"}[random.IntN(2)]), exclusive); t != nil {
		t.work(ctx, time.Duration(random.Int64N(int64(3*plan.TTL))))
		t.end()
	}
}

// stay always has a lease that needs its renewals.
func (w *worker) stay(ctx context.Context, random *rand.Rand) {
	if t := w.take(ctx, random, w.locks.Mutex("stay:"+strconv.Itoa(w.Worker)), exclusive); t != nil {
		t.work(ctx, 3*plan.TTL)
		t.end()
	}
}

// crowd has thousands of readers wait behind a writer, while it has been told to.
func (w *worker) crowd(ctx context.Context, random *rand.Rand) {
	if !w.crowding.Load() {
		sleep(ctx, 20*time.Millisecond)
		return
	}
	rw := w.locks.RWMutex(plan.Crowded)
	writer := w.take(ctx, random, rw.Writer(), exclusive)
	if writer == nil {
		return
	}
	var readers sync.WaitGroup
	for range 3000 {
		own := rand.New(rand.NewPCG(random.Uint64(), 0))
		readers.Go(func() { w.holding(rw.Reader(), shared)(ctx, own) })
	}
	writer.work(ctx, plan.TTL/2)
	writer.end()
	readers.Wait()
}
