package handler

import (
	"cmp"
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock/cmd/dlock/internal/access"
	"github.com/go-dlock/dlock/cmd/dlock/internal/httpapi"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/model"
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
func (h *Handler) settingsKey(c *gin.Context) (string, error) {
	if c.Request.Method != http.MethodGet {
		if _, err := httpapi.ReadJSON[settingsPatch](c, h.BodyLimit); err != nil {
			return "", httpapi.ProblemFor(err)
		}
	}
	return shop.SettingsKey, nil
}

func (h *Handler) getSettings(c *gin.Context) (model.Settings, error) {
	return h.Settings.Get(c.Request.Context())
}

func (h *Handler) patchSettings(c *gin.Context) (model.Settings, error) {
	patch, errBody := httpapi.ReadJSON[settingsPatch](c, h.BodyLimit)
	seen, errQuery := httpapi.ReadExpected(c, model.SettingNames...)
	if err := cmp.Or(errBody, errQuery); err != nil {
		return model.Settings{}, err
	}
	return h.Settings.Change(c.Request.Context(), access.Caller(c), patch.apply, seen)
}
