package shop

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/model"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/store"
)

// SettingsKey is the key of the read/write lock on the settings.
const SettingsKey = "settings"

// Settings reads and changes the shop's settings.
type Settings struct{ DB *store.Store }

// Get returns them.
func (s *Settings) Get(ctx context.Context) (model.Settings, error) { return s.DB.Settings(ctx) }

// Change reads the settings, edits them and writes them back. ctx must hold the
// write lock, or two editors could undo each other's changes.
func (s *Settings) Change(ctx context.Context, by api.Actor, edit func(*model.Settings), seen api.Expected) (after model.Settings, err error) {
	lease, _ := dlock.FromContext(ctx, SettingsKey)
	err = s.DB.Fenced(ctx, lease, func(tx *store.Tx) error {
		before, err := tx.Settings()
		if err != nil {
			return err
		}
		after = before
		edit(&after)
		if err := cmp.Or(after.Validate(), before.CheckSeen(seen)); err != nil {
			return err
		}
		if err := tx.SaveSettings(after); err != nil {
			return err
		}
		return tx.Audit(by.Did("settings.change", SettingsKey, api.SettingsChanged.With(asJSON(after), asJSON(before))))
	})
	return after, err
}

func asJSON(s model.Settings) string {
	text, _ := json.Marshal(s) // numbers always encode
	return string(text)
}
