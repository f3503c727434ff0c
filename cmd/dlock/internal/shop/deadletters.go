package shop

import (
	"context"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/model"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/strategy"
	"github.com/go-dlock/dlock/internal/message"
)

const deadLetterWait = 3 * time.Second

// Queue returns the state of the queue.
func (s *Orders) Queue(ctx context.Context) (model.QueueState, error) { return s.Backlog.State(ctx) }

// Retry has the worker try a dead letter again.
func (s *Orders) Retry(ctx context.Context, by api.Actor, id string) error {
	return s.onDeadLetter(ctx, by, "queue.retry", id, func(q strategy.Queue, m model.Message) error { return q.Requeue(ctx, m.ID) })
}

// Discard gives a dead letter up. Only the audit log keeps its order.
func (s *Orders) Discard(ctx context.Context, by api.Actor, id string) error {
	return s.onDeadLetter(ctx, by, "queue.discard", id, func(q strategy.Queue, m model.Message) error { return q.Remove(ctx, m) })
}

func (s *Orders) onDeadLetter(ctx context.Context, by api.Actor, action, id string, change func(strategy.Queue, model.Message) error) error {
	if !api.IsID(id) {
		return model.ErrNoDeadLetter
	}
	// Otherwise a discard could report success for an order that a retry has just queued.
	return s.Backlog.Locks.Mutex("queue:dead-letters", dlock.WithWaitTimeout(deadLetterWait)).Do(ctx, func(ctx context.Context) error {
		q, m, err := s.Backlog.DeadLetter(ctx, id)
		if err != nil {
			return err
		}
		return s.DB.AuditLog().Record(ctx, by.Did(action, id, message.Plain(api.Printable(m.Payload))), func() error { return change(q, m) })
	})
}
