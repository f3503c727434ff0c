package idempotency

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/guard/internal/state"
)

// records presents a table as a store of locks, so that package dlock does the
// renewing, the timing of a loss, and the retries of the last write. A running
// record is a lock, and releasing it leaves the result in its place.
type records struct{ table state.Table }

func (r records) Claim(req driver.Request) (driver.Claim, error) {
	return &claim{table: r.table, ttl: req.TTL}, nil
}

func (records) Close() error { return nil }

type claim struct {
	table   state.Table
	ttl     time.Duration
	attempt *Attempt // nil unless the table may have our record
	running state.Change
}

func (c *claim) Acquire(ctx context.Context) (driver.Grant, error) {
	c.attempt, _ = FromContext(ctx)
	ours := string(newRecord(stateRunning, c.attempt.Fingerprint, rand.Text()))
	c.running = state.Change{Key: "dlock:idempotency:" + c.attempt.ID, Ours: ours, Value: ours, TTL: c.ttl}

	begin, term := c.running, driver.Term{Start: time.Now(), Length: c.ttl}
	begin.OrAbsent = true
	// A request to begin is seen through, or the deletion that follows could overtake it.
	applied, found, err := c.table.Apply(context.WithoutCancel(ctx), begin)
	if err == nil && !applied {
		c.attempt.found, c.attempt = record(found), nil
		return driver.Grant{}, driver.ErrBusy
	}
	return driver.Grant{Token: 1, Term: term}, err
}

func (c *claim) Renew(report func(driver.Term, error)) {
	term := driver.Term{Start: time.Now(), Length: c.ttl}
	go func() {
		applied, _, err := c.table.Apply(context.Background(), c.running)
		if err == nil && !applied {
			err = fmt.Errorf("%w: its record has expired or was deleted", driver.ErrLost)
		}
		report(term, err)
	}()
}

func (c *claim) Release(report func(error)) {
	if c.attempt == nil || c.attempt.ending == abandoned {
		report(nil)
		return
	}
	end := c.running
	// Even if our record has expired meanwhile, a result is worth keeping.
	end.Value, end.TTL, end.OrAbsent = string(c.attempt.final), c.attempt.retention, c.attempt.ending == done
	go func() {
		_, _, err := c.table.Apply(context.Background(), end)
		report(err)
	}()
}
