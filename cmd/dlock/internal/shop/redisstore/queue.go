package redisstore

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/model"
)

//go:embed queue.lua
var queueSource string

var queueScript = redis.NewScript(queueSource)

// A lock lets only one worker read at a time, so they all share a name.
const (
	group    = "workers"
	consumer = "worker"
)

// A Queue is the queue of orders, on a stream. Its methods are those of strategy.Queue.
type Queue struct {
	rdb                        redis.UniversalClient
	stream, payloads, failures string
}

// NewQueue returns the queue of the shop with that id.
func NewQueue(rdb redis.UniversalClient, shopID string) *Queue {
	prefix := keyPrefix + "{" + shopID + "}:" // one slot of a Cluster
	return &Queue{rdb, prefix + "orders", prefix + "payloads", prefix + "dead"}
}

func (q *Queue) runScript(ctx context.Context, args ...any) error {
	outcome, err := run(ctx, q.rdb, queueScript, []string{q.stream, q.payloads, q.failures}, args...)
	return cmp.Or(err, []error{nil, api.ErrExists, model.ErrQueueFull}[outcome])
}

// Push adds a message.
func (q *Queue) Push(ctx context.Context, m model.Message, capacity int) error {
	return q.runScript(ctx, "push", m.ID, m.Payload, capacity)
}

// Remove forgets a message.
func (q *Queue) Remove(ctx context.Context, m model.Message) error {
	return q.runScript(ctx, "remove", m.ID, m.Receipt)
}

// MarkDead makes a message a dead letter.
func (q *Queue) MarkDead(ctx context.Context, m model.Message) error {
	return q.runScript(ctx, "mark_dead", m.ID, m.Receipt, m.Failure)
}

// Requeue has a dead letter wait again.
func (q *Queue) Requeue(ctx context.Context, id string) error { return q.runScript(ctx, "requeue", id) }

// Waiting counts the messages that are not dead letters.
func (q *Queue) Waiting(ctx context.Context) (int64, error) {
	return call(ctx, q.rdb, func(ctx context.Context) (int64, error) { return q.rdb.XLen(ctx, q.stream).Result() })
}

// Find returns a message, or [model.ErrNoOrder].
func (q *Queue) Find(ctx context.Context, id string) (model.Message, error) {
	found, err := q.load(ctx, []model.Message{{ID: id}})
	if err != nil || found[0].Payload == "" {
		return model.Message{}, cmp.Or[error](err, model.ErrNoOrder)
	}
	return found[0], nil
}

// Next reclaims the messages that were delivered and never removed, as by a
// worker that died, before it reads any new one.
func (q *Queue) Next(ctx context.Context, limit int) ([]model.Message, error) {
	entries, err := call(ctx, q.rdb, func(ctx context.Context) ([]redis.XMessage, error) { return q.read(ctx, int64(limit)) })
	if err != nil {
		return nil, err
	}
	messages := make([]model.Message, len(entries))
	for i, entry := range entries {
		messages[i] = model.Message{ID: fmt.Sprint(entry.Values["id"]), Receipt: entry.ID}
	}
	return q.load(ctx, messages)
}

func (q *Queue) read(ctx context.Context, limit int64) ([]redis.XMessage, error) {
	reclaimed, _, err := q.rdb.XAutoClaim(ctx, &redis.XAutoClaimArgs{Stream: q.stream, Group: group, Consumer: consumer, Start: "0", Count: limit}).Result()
	if redis.HasErrorPrefix(err, "NOGROUP") {
		err = q.rdb.XGroupCreateMkStream(ctx, q.stream, group, "0").Err()
	}
	if len(reclaimed) > 0 || (err != nil && !redis.HasErrorPrefix(err, "BUSYGROUP")) {
		return reclaimed, err
	}
	streams, err := q.rdb.XReadGroup(ctx, &redis.XReadGroupArgs{Streams: []string{q.stream, ">"}, Group: group, Consumer: consumer, Count: limit, Block: -1}).Result()
	if errors.Is(err, redis.Nil) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return streams[0].Messages, nil
}

// Peek returns the oldest messages that wait, or none under an earlier release's ACL, which lacks XRANGE.
func (q *Queue) Peek(ctx context.Context, limit int) ([]model.Message, error) {
	return q.list(ctx, "waiting", limit)
}

// DeadLetters returns up to limit of them.
func (q *Queue) DeadLetters(ctx context.Context, limit int) ([]model.Message, error) {
	return q.list(ctx, "dead_letters", limit)
}

func (q *Queue) list(ctx context.Context, which string, limit int) ([]model.Message, error) {
	ids, err := q.query(ctx, which, limit)
	if err != nil {
		return nil, err
	}
	slices.Sort(ids)
	messages := make([]model.Message, min(len(ids), limit))
	for i := range messages {
		messages[i].ID = ids[i]
	}
	messages, err = q.load(ctx, messages)
	return slices.DeleteFunc(messages, func(m model.Message) bool { return m.Payload == "" && m.Failure == "" }), err
}

// load fills in the payloads and failures of messages. One that has been removed has neither.
func (q *Queue) load(ctx context.Context, messages []model.Message) ([]model.Message, error) {
	if len(messages) == 0 {
		return nil, nil
	}
	args := []any{"load"}
	for _, m := range messages {
		args = append(args, m.ID)
	}
	found, err := q.query(ctx, args...)
	if err != nil {
		return nil, err
	}
	for i := range messages {
		messages[i].Payload, messages[i].Failure = found[2*i], found[2*i+1]
	}
	return messages, nil
}

// query reads the hashes through the script. A proxy that routes by the first key
// keeps them on the stream's server, and would send a plain command elsewhere.
func (q *Queue) query(ctx context.Context, args ...any) ([]string, error) {
	return call(ctx, q.rdb, func(ctx context.Context) ([]string, error) {
		return queueScript.Run(ctx, q.rdb, []string{q.stream, q.payloads, q.failures}, args...).StringSlice()
	})
}
