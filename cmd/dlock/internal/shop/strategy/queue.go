package strategy

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/model"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/store"
	"github.com/go-dlock/dlock/guard/ratelimit"
	"github.com/go-dlock/dlock/internal/webapi"
)

// A Queue keeps messages until they are removed, and delivers each at least once.
type Queue interface {
	// Push fails with [api.ErrExists] or [model.ErrQueueFull]. Dead letters take room too.
	Push(ctx context.Context, m model.Message, capacity int) error
	Find(ctx context.Context, id string) (model.Message, error)
	Waiting(ctx context.Context) (int64, error)

	// Peek returns the oldest messages that wait, and delivers none.
	Peek(ctx context.Context, limit int) ([]model.Message, error)

	// Next returns the oldest messages, even if it has before.
	Next(ctx context.Context, limit int) ([]model.Message, error)
	Remove(ctx context.Context, m model.Message) error

	// MarkDead makes m, with its Failure, a dead letter, which Next passes over until Requeue.
	MarkDead(ctx context.Context, m model.Message) error
	Requeue(ctx context.Context, id string) error
	DeadLetters(ctx context.Context, limit int) ([]model.Message, error)
}

// A Backlog is the strategy that accepts orders at once, for one worker to
// settle in turn. It is needed under any other strategy too, for the orders that
// were accepted before the change.
type Backlog struct {
	BacklogConfig
	arrived chan struct{}
}

// BacklogConfig holds what a Backlog needs.
type BacklogConfig struct {
	DB       *store.Store
	Locks    *dlock.Client
	Queues   []Queue // new orders go to the last; the others are only drained
	Capacity int
	Admit    *ratelimit.Limiter // for all callers together; nil for no limit
	Log      *slog.Logger
}

// NewBacklog returns a backlog whose orders wait until [Backlog.Work] runs on some instance.
func NewBacklog(cfg BacklogConfig) *Backlog { return &Backlog{cfg, make(chan struct{}, 1)} }

// payload is an order in a queue. It is part of the stored format.
type payload struct {
	Format      int          `json:"format"`
	Items       []model.Item `json:"items"`
	CreatedAt   webapi.Time  `json:"created_at"`
	Fingerprint string       `json:"fingerprint"`
}

const payloadFormat = 1

// Place implements [Strategy].
func (b *Backlog) Place(ctx context.Context, order model.Order) (model.Status, error) {
	if b.Admit != nil {
		if decision, err := b.Admit.Allow(ctx, "", 1); err != nil {
			return "", fmt.Errorf("the queue is %w: %w", api.ErrUnavailable, err)
		} else if !decision.Allowed {
			return "", &model.TooFastError{RetryAfter: decision.RetryAfter}
		}
	}
	text, _ := json.Marshal(payload{payloadFormat, order.Items, order.CreatedAt, order.Fingerprint}) // these types always encode
	defer b.wakeWorker()
	return model.Queued, b.Queues[len(b.Queues)-1].Push(ctx, model.Message{ID: order.ID, Payload: string(text)}, b.Capacity)
}

func orderIn(m model.Message) (model.Order, error) {
	var p payload
	if err := json.Unmarshal([]byte(m.Payload), &p); err != nil || p.Format != payloadFormat || len(p.Items) == 0 {
		return model.Order{ID: m.ID, Items: []model.Item{}}, model.ErrUnreadable
	}
	return model.Order{ID: m.ID, Items: p.Items, CreatedAt: p.CreatedAt, UpdatedAt: p.CreatedAt, Fingerprint: p.Fingerprint}, nil
}

// Order returns an order that is still in a queue, or [model.ErrNoOrder].
func (b *Backlog) Order(ctx context.Context, id string) (model.Order, error) {
	_, m, err := b.find(ctx, id)
	return queuedOrder(m), err
}

func queuedOrder(m model.Message) model.Order {
	order, _ := orderIn(m) // the worker makes an unreadable one a dead letter, with the reason
	order.Status, order.Reason, order.Message = model.Queued, m.Failure, model.ParseReason(m.Failure)
	if m.Failure != "" {
		order.Status = model.Failed
	}
	return order
}

func (b *Backlog) find(ctx context.Context, id string) (Queue, model.Message, error) {
	for _, q := range b.Queues {
		if m, err := q.Find(ctx, id); !errors.Is(err, model.ErrNoOrder) {
			return q, m, err
		}
	}
	return nil, model.Message{}, model.ErrNoOrder
}

// maxShown is how many of each queue's dead letters State shows, and how many of its other orders.
const maxShown = 100

// State returns how many orders wait, and which have failed.
func (b *Backlog) State(ctx context.Context) (model.QueueState, error) {
	state := model.QueueState{Capacity: b.Capacity, DeadLetters: []model.Message{}, Orders: []model.Order{}}
	for _, q := range b.Queues {
		waiting, err := q.Waiting(ctx)
		if err != nil {
			return state, err
		}
		dead, err := q.DeadLetters(ctx, maxShown)
		if err != nil {
			return state, err
		}
		next, err := q.Peek(ctx, maxShown)
		if err != nil {
			return state, err
		}
		for _, m := range slices.Concat(dead, next) {
			state.Orders = append(state.Orders, queuedOrder(m))
		}
		state.Waiting, state.DeadLetters = state.Waiting+waiting, append(state.DeadLetters, dead...)
	}
	return state, nil
}

// DeadLetter returns a dead letter and its queue, or [model.ErrNoDeadLetter].
func (b *Backlog) DeadLetter(ctx context.Context, id string) (Queue, model.Message, error) {
	q, m, err := b.find(ctx, id)
	if errors.Is(err, model.ErrNoOrder) || (err == nil && m.Failure == "") {
		err = model.ErrNoDeadLetter
	}
	return q, m, err
}
