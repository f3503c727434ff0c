// Package store has the shop's SQL.
package store

import (
	"context"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/cmd/dlock/internal/access/audit"
	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/cmd/dlock/internal/database"
)

// A Store is the shop's tables.
type Store struct{ *database.DB }

// A Tx is a transaction on them.
type Tx struct{ *database.Tx }

// Update is [database.DB.Update], with the shop's statements.
func (s *Store) Update(ctx context.Context, change func(*Tx) error) error {
	return s.DB.Update(ctx, func(tx *database.Tx) error { return change(&Tx{tx}) })
}

// Fenced is [database.DB.Fenced], with the shop's statements.
func (s *Store) Fenced(ctx context.Context, lease *dlock.Lease, change func(*Tx) error) error {
	return s.DB.Fenced(ctx, lease, func(tx *database.Tx) error { return change(&Tx{tx}) })
}

// Audit records a change in the transaction that makes it.
func (tx *Tx) Audit(entry api.AuditEntry) error { return audit.Add(tx.Tx, entry) }

// AuditLog returns the log that Audit writes to.
func (s *Store) AuditLog() audit.Log { return audit.Log{DB: s.DB} }

// RecordRedis records whether the shop has a Redis, and returns whether it had.
func (s *Store) RecordRedis(ctx context.Context, has bool) (had bool, err error) {
	had, err = database.One[bool](s.Read(ctx), `SELECT has_redis FROM dlock_shop`)
	if err != nil || had == has {
		return had, err
	}
	return had, s.Update(ctx, func(tx *Tx) error { return tx.Exec(`UPDATE dlock_shop SET has_redis = ?`, has) })
}
