package driverkit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/internal/parallel"
)

// ErrNotExclusive is the finding that a store lets two holders in.
var ErrNotExclusive = errors.New("two clients held one lock at once")

// RacedKeys is how many keys to give [Race]: enough to fill shared calls.
const RacedKeys = 64

// Race has two clients try for all of keys at once, and then again for one at a
// time, since a store may put a key in another place when it comes in a batch.
// It leaves nothing behind.
func Race(ctx context.Context, clients [2]driver.Backend, keys []string, ttl time.Duration) (err error) {
	ctx, cancel := context.WithTimeout(ctx, rehearsalTime)
	defer cancel()
	tries := make([][]*attempt, len(keys))
	defer func() { err = cmp.Or(err, releaseAll(slices.Concat(tries...))) }()

	var trying parallel.Group
	for i, key := range keys {
		for _, client := range clients {
			a := new(attempt)
			tries[i] = append(tries[i], a)
			trying.Go(func() { a.try(ctx, client, doctorRequest(key, driver.Exclusive, ttl)) })
		}
	}
	trying.Wait()
	for i, began := len(keys)-1, time.Now(); i >= 0 && time.Since(began) < time.Second; i-- {
		a := new(attempt)
		a.try(ctx, clients[i%2], doctorRequest(keys[i], driver.Exclusive, ttl))
		tries[i] = append(tries[i], a)
	}

	twice := 0
	for _, forKey := range tries {
		var grants []driver.Term
		for _, a := range forKey {
			if a.err == nil {
				grants = append(grants, a.grant.Term)
			} else if !errors.Is(a.err, driver.ErrBusy) {
				err = cmp.Or(err, a.err)
			}
		}
		if len(grants) > 1 && time.Since(grants[0].Start) < grants[0].Length { // nobody renews them
			twice++
		}
	}
	if twice > 0 {
		return fmt.Errorf("%w, on %d of %d keys that were taken together", ErrNotExclusive, twice, len(keys))
	}
	return err
}

// TryOnce takes a free lock and gives it back.
func TryOnce(ctx context.Context, client driver.Backend, key string, ttl time.Duration) error {
	var a attempt
	a.try(ctx, client, doctorRequest(key, driver.Exclusive, ttl))
	return cmp.Or(a.err, releaseAll([]*attempt{&a}))
}

type attempt struct {
	claim driver.Claim // nil if it was not made
	grant driver.Grant
	err   error
}

func (a *attempt) try(ctx context.Context, client driver.Backend, req driver.Request) {
	a.claim, a.err = client.Claim(req)
	if a.err == nil {
		a.grant, a.err = a.claim.Acquire(ctx)
	}
}

// releaseAll takes no notice of a claim that has expired.
func releaseAll(attempts []*attempt) error {
	errs := make([]error, len(attempts))
	var releasing parallel.Group
	for i, a := range attempts {
		if a.claim != nil {
			releasing.Go(func() { errs[i] = release(a.claim) })
		}
	}
	releasing.Wait()
	return cmp.Or(slices.DeleteFunc(errs, func(err error) bool { return errors.Is(err, driver.ErrLost) })...)
}
