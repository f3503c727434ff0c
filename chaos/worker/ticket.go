//go:build unix

package main

import (
	"context"
	"math/rand/v2"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/chaos/history"
	"github.com/go-dlock/dlock/chaos/plan"
)

// ticketing holds a lock by a ticket: as a lease that resumes it, or as a client over HTTP would.
func (w *worker) ticketing(locker *dlock.Locker, kind history.Lease) act {
	return func(ctx context.Context, random *rand.Rand) {
		defer sleep(ctx, 10*moment(random))
		kind := kind
		kind.Worker, kind.Asked = w.Worker, history.Now()
		ticket, err := locker.Ticket(ctx)
		if w.failed(ctx, err) {
			return
		}
		defer func() { _ = w.locks.Release(context.WithoutCancel(ctx), ticket) }() // or it expires

		if random.IntN(2) == 0 {
			if lease, err := w.locks.Resume(ctx, ticket); !w.failed(ctx, err) {
				t := w.granted(lease, kind)
				t.work(ctx, moment(random))
				t.end()
			}
			return
		}
		kind.Until = history.Now().Add(plan.TTL - plan.TTL/10)
		if !w.failed(ctx, w.locks.Extend(ctx, ticket)) {
			kind.ID, kind.Key, kind.Token, kind.Granted = rand.Uint64(), ticket.Keys()[0], ticket.Token(), history.Now()
			w.record(history.Event{Lease: &kind})
			sleep(ctx, moment(random))
			kind.Until = min(kind.Until, history.Now())
			w.record(history.Event{Lease: &kind})
		}
	}
}
