package model

import (
	"cmp"
	"strconv"

	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/internal/webapi"
)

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
		webapi.CheckRange("unpaid_order_minutes", s.UnpaidMinutes, 0, maxDays*24*60),
		webapi.CheckRange("history_days", s.HistoryDays, 1, maxDays),
		webapi.CheckRange("audit_days", s.AuditDays, 1, maxDays))
}

// SettingNames are as in the JSON.
var SettingNames = []string{"unpaid_order_minutes", "history_days", "audit_days"}

// CheckSeen returns a [*api.StateError] if a caller saw other values than s has.
func (s Settings) CheckSeen(seen api.Expected) (err error) {
	for i, value := range []int64{s.UnpaidMinutes, s.HistoryDays, s.AuditDays} {
		err = cmp.Or(err, seen.Check(SettingNames[i], strconv.FormatInt(value, 10)))
	}
	return err
}
