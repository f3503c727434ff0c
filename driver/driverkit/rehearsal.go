package driverkit

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/go-dlock/dlock/driver"
)

// rehearsalTime is how long a rehearsal may take, apart from its releases.
const rehearsalTime = 5 * time.Second

const rehearsalPrefix = "dlock-doctor:"

// A Store is a backend with a queue that operators can work on.
type Store interface {
	driver.Backend
	driver.Inspector
	driver.Revoker
}

// RehearsalKey returns a key for a rehearsal, which nobody else uses.
func RehearsalKey() string { return rehearsalPrefix + rand.Text() }

func doctorRequest(key string, mode driver.Mode, ttl time.Duration) driver.Request {
	return driver.Request{Key: key, Mode: mode, TTL: ttl, Identity: "dlock doctor", Logger: slog.New(slog.DiscardHandler)}
}

var errWriterEntered = fmt.Errorf("%w: a writer entered while a reader held it", ErrNotExclusive)

// Rehearse does to key all that applications and operators do to a lock, since
// no listing of permissions proves as much. It returns how long the lock took to
// pass from holder to rival, and leaves nothing behind.
func Rehearse(ctx context.Context, holder, rival Store, key string, ttl time.Duration) (handOver time.Duration, _ error) {
	ctx, cancel := context.WithTimeout(ctx, rehearsalTime)
	defer cancel()
	reader, err := holder.Claim(doctorRequest(key, driver.Shared, ttl))
	if err != nil {
		return 0, err
	}
	req := doctorRequest(key, driver.Exclusive, ttl)
	req.Wait = true
	writer, err := rival.Claim(req)
	if err != nil {
		return 0, err
	}

	if _, err := take(ctx, reader); err != nil {
		_ = release(reader) // the first error is the one to mend
		return 0, err
	}
	waiting, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var entered time.Time
	taken := make(chan error, 1)
	go func() {
		at, err := take(ctx, writer)
		entered = at
		fail(cmp.Or(err, errWriterEntered)) // in its turn, nobody is listening any more
		taken <- err
	}()
	err = revokeOnceWanted(waiting, holder, key)
	released := time.Now()
	err = cmp.Or(err, release(reader))
	if err != nil {
		cancel()
	}
	err = cmp.Or(err, <-taken, release(writer))
	return entered.Sub(released), err
}

func take(ctx context.Context, claim driver.Claim) (granted time.Time, _ error) {
	if _, err := claim.Acquire(ctx); err != nil {
		return granted, err
	}
	granted = time.Now()
	renewed := make(chan error, 1)
	claim.Renew(func(_ driver.Term, err error) { renewed <- err })
	return granted, <-renewed
}

// Unlisted holds keys, which must come from [RehearsalKey], and returns how many a listing misses.
func Unlisted(ctx context.Context, store Store, keys []string, ttl time.Duration) (missing int, _ error) {
	held := make([]*attempt, len(keys))
	for i, key := range keys {
		held[i] = new(attempt)
		held[i].try(ctx, store, doctorRequest(key, driver.Exclusive, ttl))
	}
	listed, err := store.Keys(ctx, rehearsalPrefix)
	for i, key := range keys {
		if held[i].err == nil && !slices.Contains(listed, key) {
			missing++
		}
	}
	return missing, cmp.Or(err, releaseAll(held))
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
			time.Sleep(50 * time.Millisecond) // for the waiter to settle into its usual way of waiting
			err := store.Revoke(ctx, key, locks[0].Holders[0].ID)
			if err != nil && errors.Is(ctx.Err(), context.Canceled) {
				return context.Cause(ctx) // a waiter can be queued and then fail, which cuts Revoke short
			}
			return err
		}
		time.Sleep(2 * time.Millisecond)
	}
}
