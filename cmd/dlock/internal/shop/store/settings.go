package store

import (
	"context"

	"github.com/go-dlock/dlock/cmd/dlock/internal/database"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/model"
)

const selectSettings = `SELECT unpaid_minutes, history_days, audit_days FROM dlock_shop`

// Settings returns the shop's settings.
func (s *Store) Settings(ctx context.Context) (model.Settings, error) {
	return database.One[model.Settings](s.Read(ctx), selectSettings)
}

// Settings is like [Store.Settings].
func (tx *Tx) Settings() (model.Settings, error) {
	return database.One[model.Settings](tx, selectSettings)
}

// SaveSettings replaces them.
func (tx *Tx) SaveSettings(s model.Settings) error {
	return tx.Exec(`UPDATE dlock_shop SET unpaid_minutes = ?, history_days = ?, audit_days = ?`, s.UnpaidMinutes, s.HistoryDays, s.AuditDays)
}
