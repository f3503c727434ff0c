package store

import (
	"cmp"
	"context"

	"github.com/go-dlock/dlock/cmd/dlock/internal/admin/model"
)

// pastEveryID starts a list that has the newest record first.
const pastEveryID = "g"

// Audit records a change in the transaction that makes it, so that neither is without the other.
func (tx *Tx) Audit(e model.AuditEntry) error {
	return tx.exec(`INSERT INTO dlock_audit (id, created_at, actor, action, target, detail, request_id) VALUES (?, ?, ?, ?, ?, ?, ?)`,
		e.ID, e.At, e.Actor, e.Action, e.Target, e.Detail, e.RequestID)
}

// AmendAudit replaces the detail of an entry.
func (tx *Tx) AmendAudit(id, detail string) error {
	return tx.exec(`UPDATE dlock_audit SET detail = ? WHERE id = ?`, detail, id)
}

// AuditLog lists the entries, newest first.
func (s *Store) AuditLog(ctx context.Context, w model.Window) (model.Page[model.AuditEntry], error) {
	found, err := all[model.AuditEntry](s.read(ctx), `SELECT id, created_at, actor, action, target, detail, request_id
		FROM dlock_audit WHERE id < ? ORDER BY id DESC LIMIT ?`, cmp.Or(w.After, pastEveryID), w.Limit+1)
	return model.NewPage(w, found, func(e model.AuditEntry) string { return e.ID }), err
}
