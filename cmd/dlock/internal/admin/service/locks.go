package service

import (
	"context"
	"fmt"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/cmd/dlock/internal/admin/model"
	"github.com/go-dlock/dlock/cmd/dlock/internal/admin/store"
)

// Revoke takes a lock from one holder, unless that cannot be put in the audit log.
func Revoke(ctx context.Context, db *store.Store, locks *dlock.Client, by model.Actor, key, claim string) error {
	lock, err := locks.Inspect(ctx, key)
	if err != nil {
		return err
	}
	for _, holder := range lock.Holders {
		if holder.ID == claim {
			entry := by.Did("lock.revoke", plain(key), fmt.Sprintf("claim %s of %q, with token %d", plain(claim), holder.Identity, holder.Token))
			return audited(ctx, db, entry, func() error { return locks.Revoke(ctx, key, claim) })
		}
	}
	return dlock.ErrNotHeld
}
