package service

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/cmd/dlock/internal/admin/model"
	"github.com/go-dlock/dlock/cmd/dlock/internal/admin/store"
)

// AuditLog lists the changes that have been made, newest first.
func (a *Access) AuditLog(ctx context.Context, w model.Window) (model.Page[model.AuditEntry], error) {
	return a.DB.AuditLog(ctx, w)
}

// audited makes a change that no transaction can cover. Its entry comes first,
// so that no crash can leave the change without one.
func audited(ctx context.Context, db *store.Store, entry model.AuditEntry, change func() error) error {
	subject := entry.Detail
	entry.Detail = "unconfirmed: " + subject
	if err := db.Update(ctx, func(tx *store.Tx) error { return tx.Audit(entry) }); err != nil {
		return err
	}
	detail, err := subject, change()
	if errors.Is(err, model.ErrUnavailable) || errors.Is(err, dlock.ErrUnavailable) {
		return fmt.Errorf("%w: %w", model.ErrUnconfirmed, err)
	} else if err != nil {
		detail = "failed: " + subject + ": " + plain(err.Error())
	}
	// If this fails too, the entry stays unconfirmed.
	_ = db.Update(context.WithoutCancel(ctx), func(tx *store.Tx) error { return tx.AmendAudit(entry.ID, detail) })
	return err
}

// plain quotes text if a database or a reader could not take it as it is.
func plain(text string) string {
	if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		return strconv.Quote(text)
	}
	return text
}
