// Package audit keeps the record of who changed what.
package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/cmd/dlock/internal/database"
	"github.com/go-dlock/dlock/internal/lockconsole"
	"github.com/go-dlock/dlock/internal/webapi"
)

// A Log is the audit log in a database.
type Log struct{ DB *database.DB }

// Add records a change in the transaction that makes it, so that both are stored or neither.
func Add(tx *database.Tx, e api.AuditEntry) error {
	return tx.Exec(`INSERT INTO dlock_audit (id, created_at, actor, action, target, detail, request_id) VALUES (?, ?, ?, ?, ?, ?, ?)`,
		e.ID, e.At, e.Actor, e.Action, e.Target, e.Detail, e.RequestID)
}

// Record makes a change that no transaction can cover. It stores entry first,
// so that no crash can leave the change without one.
func (l Log) Record(ctx context.Context, entry api.AuditEntry, change func() error) error {
	subject := entry.Detail
	entry.Detail = api.Unconfirmed.With(subject).Text
	if err := l.DB.Update(ctx, func(tx *database.Tx) error { return Add(tx, entry) }); err != nil {
		return err
	}
	detail, err := subject, change()
	if errors.Is(err, api.ErrUnavailable) || errors.Is(err, dlock.ErrUnavailable) {
		return fmt.Errorf("%w: %w", api.ErrUnconfirmed, err)
	} else if err != nil {
		detail = api.Failed.With(subject + ": " + api.Printable(err.Error())).Text
	}
	// If this fails too, the entry stays unconfirmed.
	_ = l.DB.Update(context.WithoutCancel(ctx), func(tx *database.Tx) error {
		return tx.Exec(`UPDATE dlock_audit SET detail = ? WHERE id = ?`, detail, entry.ID)
	})
	return err
}

// Revoke takes a lock from one holder, unless that cannot be recorded.
func (l Log) Revoke(ctx context.Context, locks *dlock.Client, by api.Actor, key, claim string) error {
	holder, err := lockconsole.Holder(ctx, locks, key, claim)
	if err != nil {
		return err
	}
	entry := by.Did("lock.revoke", api.Printable(key), api.ClaimRevoked.With(api.Printable(claim), holder.Identity, holder.Token))
	return l.Record(ctx, entry, func() error { return locks.Revoke(ctx, key, claim) })
}

// List returns the entries, newest first.
func (l Log) List(ctx context.Context, w api.Window) (api.Page[api.AuditEntry], error) {
	found, err := database.All[api.AuditEntry](l.DB.Read(ctx), `SELECT id, created_at, actor, action, target, detail, request_id
		FROM dlock_audit WHERE id < ? ORDER BY id DESC LIMIT ?`, cmp.Or(w.After, database.AfterEveryID), w.Limit+1)
	for i := range found {
		found[i].ParseDetail()
	}
	return api.NewPage(w, found, func(e api.AuditEntry) string { return e.ID }), err
}

// Prune deletes the entries from before cutoff, and returns how many.
func (l Log) Prune(ctx context.Context, cutoff webapi.Time) (int64, error) {
	return l.DB.DeleteInBatches(ctx, "dlock_audit", `SELECT id FROM dlock_audit WHERE created_at < ? ORDER BY id`, cutoff)
}
