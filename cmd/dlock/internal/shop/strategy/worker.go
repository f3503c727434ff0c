package strategy

import (
	"context"
	"errors"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/model"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/store"
	"github.com/go-dlock/dlock/internal/webapi"
)

const (
	workerKey = "queue:worker"
	batchSize = 100

	// An instance looks at the queue when it has added to it, and this often
	// for what others have left, but never twice within minPause.
	pollEvery = time.Second
	minPause  = 10 * time.Millisecond

	// An order that fails this often, and not for an outage, is a dead letter.
	maxFailures  = 3
	failurePause = 200 * time.Millisecond
)

func (b *Backlog) wakeWorker() {
	select {
	case b.arrived <- struct{}{}:
	default:
	}
}

// Work settles queued orders until ctx ends. Every instance runs it, and
// whichever has the lock is the worker until the queue is empty.
func (b *Backlog) Work(ctx context.Context) {
	for warned := false; sleep(ctx, minPause) == nil; {
		var err error
		for _, q := range b.Queues {
			err = errors.Join(err, b.serve(ctx, q))
		}
		if err != nil && !warned && ctx.Err() == nil {
			b.Log.Warn("queued orders, if there are any, wait until this is over", "cause", err)
		}
		warned = err != nil
		select {
		case <-b.arrived:
		case <-time.After(pollEvery):
		case <-ctx.Done():
		}
	}
}

func (b *Backlog) serve(ctx context.Context, q Queue) error {
	if waiting, err := q.Waiting(ctx); waiting == 0 {
		return err
	}
	err := b.Locks.Mutex(workerKey).TryDo(ctx, func(ctx context.Context) error { return b.drain(ctx, q) })
	if errors.Is(err, dlock.ErrBusy) {
		return nil
	} else if err == nil {
		b.wakeWorker() // an order may have come after the last read, on an instance that found the lock held
	}
	return err
}

func (b *Backlog) drain(ctx context.Context, q Queue) error {
	for {
		messages, err := q.Next(ctx, batchSize)
		if err != nil || len(messages) == 0 {
			return err
		}
		for _, m := range messages {
			if err := b.handle(ctx, q, m); err != nil {
				return err
			}
		}
	}
}

// handle removes a message only once the database has its outcome.
func (b *Backlog) handle(ctx context.Context, q Queue, m model.Message) error {
	for failures := 1; ; failures++ {
		switch err := b.settle(ctx, m); {
		case err == nil:
			return q.Remove(ctx, m)
		case errors.Is(err, api.ErrUnavailable) || ctx.Err() != nil:
			return err
		case failures == maxFailures && b.DB.Ping(ctx) != nil: // then the fault is not this order's
			return err
		case failures == maxFailures:
			m.Failure = err.Error()
			b.Log.Error("a queued order is now a dead letter", "order", m.ID, "cause", err)
			return q.MarkDead(ctx, m)
		}
		if err := sleep(ctx, failurePause); err != nil {
			return err
		}
	}
}

// settle stores an order as created or as rejected. It takes effect once, even if a
// worker that has lost its lock runs it too, since the order's id is the primary key.
func (b *Backlog) settle(ctx context.Context, m model.Message) error {
	order, err := orderIn(m)
	if err != nil {
		return err
	}
	order.Status, order.UpdatedAt = model.Created, webapi.Now()
	_, err = atomic{b.DB}.Place(ctx, order)
	if model.IsRefusal(err) {
		order.Status, order.Reason = model.Rejected, err.Error()
		err = b.DB.Update(ctx, func(tx *store.Tx) error { return tx.AddOrder(order) })
	}
	if errors.Is(err, api.ErrExists) {
		return nil
	}
	return err
}
