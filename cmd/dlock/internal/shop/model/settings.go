package model

import "cmp"

// Settings are what operators can change while the shop runs.
type Settings struct {
	UnpaidMinutes int64 `json:"unpaid_order_minutes" db:"unpaid_minutes"` // until an order is cancelled; 0 means never
	HistoryDays   int64 `json:"history_days" db:"history_days"`           // for runs, and cancelled or rejected orders
	AuditDays     int64 `json:"audit_days" db:"audit_days"`
}

// Validate returns a [*webapi.FieldError] unless s may be stored.
func (s Settings) Validate() error {
	const maxDays = 36500
	return cmp.Or(
		checkRange("unpaid_order_minutes", s.UnpaidMinutes, 0, maxDays*24*60),
		checkRange("history_days", s.HistoryDays, 1, maxDays),
		checkRange("audit_days", s.AuditDays, 1, maxDays))
}
