package handler

import (
	"cmp"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock/cmd/dlock/internal/admin/model"
	"github.com/go-dlock/dlock/cmd/dlock/internal/admin/service"
)

// A settingsPatch leaves alone what it does not name.
type settingsPatch struct {
	UnpaidMinutes *int64 `json:"unpaid_order_minutes"`
	HistoryDays   *int64 `json:"history_days"`
	AuditDays     *int64 `json:"audit_days"`
}

func (p settingsPatch) apply(s *model.Settings) {
	s.UnpaidMinutes = *cmp.Or(p.UnpaidMinutes, &s.UnpaidMinutes)
	s.HistoryDays = *cmp.Or(p.HistoryDays, &s.HistoryDays)
	s.AuditDays = *cmp.Or(p.AuditDays, &s.AuditDays)
}

// settingsKey reads a writer's body first, as keyToSave does.
func (a *API) settingsKey(c *gin.Context) (string, error) {
	if c.Request.Method != http.MethodGet {
		if _, err := readJSON[settingsPatch](c, a.BodyLimit); err != nil {
			return "", problemFor(err)
		}
	}
	return service.SettingsKey, nil
}

func (a *API) getSettings(c *gin.Context) (model.Settings, error) {
	return a.Shop.Settings.Get(c.Request.Context())
}

func (a *API) patchSettings(c *gin.Context) (model.Settings, error) {
	patch, err := readJSON[settingsPatch](c, a.BodyLimit)
	if err != nil {
		return model.Settings{}, err
	}
	return a.Shop.Settings.Change(c.Request.Context(), actor(c), patch.apply)
}
