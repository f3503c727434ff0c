package handler

import (
	"errors"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/cmd/dlock/internal/admin/model"
	"github.com/go-dlock/dlock/cmd/dlock/internal/admin/service"
	"github.com/go-dlock/dlock/cmd/dlock/internal/lockview"
)

// Keys travel in the query, which unlike JSON can carry any bytes.

func (a *API) listLocks(c *gin.Context) (lockview.Page, error) {
	w, err := readWindow(c, "prefix")
	if err != nil {
		return lockview.Page{}, err
	}
	page, err := a.Locks.List(c.Request.Context(), dlock.Query{Prefix: c.Query("prefix"), After: w.After, Limit: w.Limit})
	return lockview.NewPage(page), err
}

func (a *API) inspectLock(c *gin.Context) (lockview.Lock, error) {
	params, err := readQuery(c, "key")
	if err != nil {
		return lockview.Lock{}, err
	}
	lock, err := a.Locks.Inspect(c.Request.Context(), params.Get("key"))
	return lockview.NewLock(lock), blameKey(err)
}

func (a *API) revokeLock(c *gin.Context) error {
	params, err := readQuery(c, "key", "claim")
	if err != nil {
		return err
	} else if params.Get("claim") == "" {
		return &model.FieldError{Field: "claim", Reason: "is required: it is the holder's id"}
	}
	if err := service.Revoke(c.Request.Context(), a.Access.DB, a.Locks, actor(c), params.Get("key"), params.Get("claim")); err != nil {
		return blameKey(err)
	}
	a.Survey.NoteRevoked(params.Get("claim"))
	return nil
}

// blameKey makes the caller's fault of what would be the service's own if it had chosen the key.
func blameKey(err error) error {
	if !errors.Is(err, dlock.ErrInvalid) {
		return err
	}
	return &model.FieldError{Field: "key", Reason: "is not one that a lock can have: " + strings.TrimPrefix(errors.Unwrap(err).Error(), dlock.ErrInvalid.Error()+": ")}
}
