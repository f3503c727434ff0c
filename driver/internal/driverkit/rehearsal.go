package driverkit

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/go-dlock/dlock/driver"
)

// rehearsalTime is how long a rehearsal may take, apart from its releases.
const rehearsalTime = 5 * time.Second

// Rehearsed describes a rehearsal that went well.
const Rehearsed = "took, renewed, inspected, revoked and handed over a lock"

// A Store is a backend with a queue that operators can work on.
type Store interface {
	driver.Backend
	driver.Inspector
	driver.Revoker
}

// RehearsalKey returns a key for a rehearsal, which nobody else uses.
func RehearsalKey() string { return "dlock-doctor:" + rand.Text() }

// Rehearse does to key all that applications and operators do to a lock, since
// no listing of permissions proves as much. It leaves nothing behind.
func Rehearse(ctx context.Context, store Store, key string, ttl time.Duration) (err error) {
	ctx, cancel := context.WithTimeout(ctx, rehearsalTime)
	defer cancel()
	req := driver.Request{Key: key, Mode: driver.Shared, TTL: ttl, Identity: "dlock doctor", Logger: slog.New(slog.DiscardHandler)}
	reader, err := store.Claim(req)
	if err != nil {
		return err
	}
	req.Mode, req.Wait = driver.Exclusive, true
	writer, err := store.Claim(req)
	if err != nil {
		return err
	}

	if err := take(ctx, reader); err != nil {
		_ = release(reader) // the first error is the one to mend
		return err
	}
	waiting, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	taken := make(chan error, 1)
	go func() {
		err := take(ctx, writer)
		fail(err)
		taken <- err
	}()
	err = cmp.Or(revokeOnceWanted(waiting, store, key), release(reader))
	if err != nil {
		cancel()
	}
	return cmp.Or(err, <-taken, release(writer))
}

func take(ctx context.Context, claim driver.Claim) error {
	if _, err := claim.Acquire(ctx); err != nil {
		return err
	}
	renewed := make(chan error, 1)
	claim.Renew(func(_ driver.Term, err error) { renewed <- err })
	return <-renewed
}

func release(claim driver.Claim) error {
	released := make(chan error, 1)
	claim.Release(func(err error) { released <- err })
	return <-released
}

// revokeOnceWanted revokes the holder of key when another has queued for it.
func revokeOnceWanted(ctx context.Context, store Store, key string) error {
	for {
		locks, err := store.Inspect(ctx, []string{key})
		switch {
		case errors.Is(context.Cause(ctx), context.DeadlineExceeded):
			return fmt.Errorf("%w: no waiter was queued within %v", driver.ErrUnavailable, rehearsalTime)
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err != nil:
			return err
		case locks[0].Err != nil:
			return locks[0].Err
		case len(locks[0].Holders) > 0 && len(locks[0].Waiters) > 0:
			err := store.Revoke(ctx, key, locks[0].Holders[0].ID)
			if err != nil && errors.Is(ctx.Err(), context.Canceled) {
				return context.Cause(ctx) // a waiter can be queued and then fail, which cuts Revoke short
			}
			return err
		}
		time.Sleep(2 * time.Millisecond)
	}
}
