package console

import (
	"context"
	"fmt"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
)

// An AuditLog records revocations.
type AuditLog interface {
	// Record calls change only if it has stored entry, and returns change's error.
	Record(ctx context.Context, entry api.AuditEntry, change func() error) error
}

// Revoke takes a lock from one holder, unless that cannot be put in the audit log.
func Revoke(ctx context.Context, locks *dlock.Client, log AuditLog, by api.Actor, key, claim string) error {
	lock, err := locks.Inspect(ctx, key)
	if err != nil {
		return err
	}
	for _, holder := range lock.Holders {
		if holder.ID == claim {
			entry := by.Did("lock.revoke", api.Printable(key), fmt.Sprintf("claim %s of %q, with token %d", api.Printable(claim), holder.Identity, holder.Token))
			return log.Record(ctx, entry, func() error { return locks.Revoke(ctx, key, claim) })
		}
	}
	return dlock.ErrNotHeld
}
