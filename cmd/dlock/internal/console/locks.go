package console

import (
	"errors"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/cmd/dlock/internal/httpapi"
	"github.com/go-dlock/dlock/cmd/dlock/internal/lockview"
)

// Keys travel in the query, which unlike JSON can carry any bytes.

func (h *Handler) listLocks(c *gin.Context) (lockview.Page, error) {
	w, err := httpapi.ReadWindow(c, "prefix")
	if err != nil {
		return lockview.Page{}, err
	}
	page, err := h.Locks.List(c.Request.Context(), dlock.Query{Prefix: c.Query("prefix"), After: w.After, Limit: w.Limit})
	return lockview.NewPage(page), err
}

func (h *Handler) inspectLock(c *gin.Context) (lockview.Lock, error) {
	params, err := httpapi.ReadQuery(c, "key")
	if err != nil {
		return lockview.Lock{}, err
	}
	lock, err := h.Locks.Inspect(c.Request.Context(), params.Get("key"))
	return lockview.NewLock(lock), keyError(err)
}

func (h *Handler) revokeLock(c *gin.Context) error {
	params, err := httpapi.ReadQuery(c, "key", "claim")
	if err != nil {
		return err
	} else if params.Get("claim") == "" {
		return &api.FieldError{Field: "claim", Reason: "is required: it is the holder's id"}
	}
	if err := Revoke(c.Request.Context(), h.Locks, h.Audit, h.Caller(c), params.Get("key"), params.Get("claim")); err != nil {
		return keyError(err)
	}
	h.monitor.MarkRevoked(params.Get("claim"))
	return nil
}

// keyError reports an invalid key as the caller's mistake. Otherwise it would be answered with a 500.
func keyError(err error) error {
	if !errors.Is(err, dlock.ErrInvalid) {
		return err
	}
	return &api.FieldError{Field: "key", Reason: "is not one that a lock can have: " + strings.TrimPrefix(errors.Unwrap(err).Error(), dlock.ErrInvalid.Error()+": ")}
}
