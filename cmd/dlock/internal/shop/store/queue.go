package store

import (
	"context"

	"github.com/go-dlock/dlock/cmd/dlock/internal/database"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/model"
)

// A Queue is the queue of orders of a shop that has no Redis. Its methods are
// those of strategy.Queue.
type Queue struct{ db *Store }

// Queue returns the queue in the database.
func (s *Store) Queue() Queue { return Queue{s} }

const selectMessages = `SELECT id, payload, failure FROM dlock_queue`

// Push locks the shop's row first, so that instances cannot overfill the queue between them.
func (q Queue) Push(ctx context.Context, m model.Message, capacity int) error {
	return q.db.Update(ctx, func(tx *Tx) error {
		err := tx.Exec(`UPDATE dlock_shop SET queued_ever = queued_ever + 1`)
		if err == nil {
			err = tx.Exec(`INSERT INTO dlock_queue (place, id, payload, failure) SELECT queued_ever, ?, ?, '' FROM dlock_shop`, m.ID, m.Payload)
		}
		if err != nil {
			return err
		}
		if length, err := database.One[int](tx, `SELECT COUNT(*) FROM dlock_queue`); err != nil || length <= capacity {
			return err
		}
		return model.ErrQueueFull
	})
}

// Find returns a message, or [model.ErrNoOrder].
func (q Queue) Find(ctx context.Context, id string) (model.Message, error) {
	m, err := database.One[model.Message](q.db.Read(ctx), selectMessages+` WHERE id = ?`, id)
	return m, database.OrMissing(err, model.ErrNoOrder)
}

// Waiting counts the messages that are not dead letters.
func (q Queue) Waiting(ctx context.Context) (int64, error) {
	return database.One[int64](q.db.Read(ctx), `SELECT COUNT(*) FROM dlock_queue WHERE failure = ''`)
}

// Next returns the oldest messages that wait.
func (q Queue) Next(ctx context.Context, limit int) ([]model.Message, error) {
	return database.All[model.Message](q.db.Read(ctx), selectMessages+` WHERE failure = '' ORDER BY place LIMIT ?`, limit)
}

// Peek is the same as Next, which changes nothing here.
func (q Queue) Peek(ctx context.Context, limit int) ([]model.Message, error) {
	return q.Next(ctx, limit)
}

// Remove forgets a message.
func (q Queue) Remove(ctx context.Context, m model.Message) error {
	return q.db.Update(ctx, func(tx *Tx) error { return tx.Exec(`DELETE FROM dlock_queue WHERE id = ?`, m.ID) })
}

// MarkDead makes a message a dead letter.
func (q Queue) MarkDead(ctx context.Context, m model.Message) error {
	return q.db.Update(ctx, func(tx *Tx) error { return tx.Exec(`UPDATE dlock_queue SET failure = ? WHERE id = ?`, m.Failure, m.ID) })
}

// Requeue has a dead letter wait again.
func (q Queue) Requeue(ctx context.Context, id string) error {
	return q.MarkDead(ctx, model.Message{ID: id})
}

// DeadLetters returns the oldest of them.
func (q Queue) DeadLetters(ctx context.Context, limit int) ([]model.Message, error) {
	return database.All[model.Message](q.db.Read(ctx), selectMessages+` WHERE failure <> '' ORDER BY place LIMIT ?`, limit)
}
