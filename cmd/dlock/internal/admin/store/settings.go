package store

import (
	"context"

	"github.com/go-dlock/dlock/cmd/dlock/internal/admin/model"
)

// Settings returns the shop's settings.
func (s *Store) Settings(ctx context.Context) (model.Settings, error) { return s.read(ctx).Settings() }

// Settings is like [Store.Settings].
func (s session) Settings() (model.Settings, error) {
	return one[model.Settings](s, `SELECT unpaid_minutes, history_days, audit_days FROM dlock_shop`)
}

// SaveSettings replaces them.
func (tx *Tx) SaveSettings(s model.Settings) error {
	return tx.exec(`UPDATE dlock_shop SET unpaid_minutes = ?, history_days = ?, audit_days = ?`, s.UnpaidMinutes, s.HistoryDays, s.AuditDays)
}
