package database

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/internal/fencedtx"
)

// noteFailure keeps what the next probes must look into.
func (db *DB) noteFailure(err error) {
	if refusal, fromFence := errors.AsType[*dlock.Error](err); fromFence && errors.Is(err, fencedtx.ErrFallen) {
		db.fallenKey.Store(&refusal.Key)
	} else if errors.Is(err, api.ErrUnavailable) {
		db.writeFailed.Store(true)
	}
}

// Ping reports whether the database takes a write. After one has failed it writes
// more than an order would, since a full disk may still have room for a little.
func (db *DB) Ping(ctx context.Context) error {
	var padding []byte
	if db.writeFailed.Swap(false) {
		padding = make([]byte, 45<<10)
		rand.Read(padding) // so that it cannot be compressed
	}
	id := api.NewID()
	_, err := db.writes.ExecContext(ctx, db.writes.Rebind(`INSERT INTO dlock_probes VALUES (?, ?)`), id, base64.StdEncoding.EncodeToString(padding))
	if err == nil {
		_, err = db.writes.ExecContext(ctx, db.writes.Rebind(`DELETE FROM dlock_probes WHERE id = ?`), id)
	}
	db.noteFailure(classify(err))
	return classify(err)
}

// CheckFence reports whether the latest key that was refused for its fallen tokens still is.
func (db *DB) CheckFence(ctx context.Context, locks *dlock.Client) error {
	key := db.fallenKey.Load()
	if key == nil {
		return nil
	}
	err := locks.Mutex(*key).Do(ctx, func(ctx context.Context) error {
		lease, _ := dlock.FromContext(ctx, *key)
		return db.Fenced(ctx, lease, func(*Tx) error { return nil })
	})
	if errors.Is(err, fencedtx.ErrFallen) {
		return err
	} else if err == nil {
		db.fallenKey.CompareAndSwap(key, nil)
	}
	return nil // the other probes report an outage
}
