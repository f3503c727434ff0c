package idempotency

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/guard/internal/state"
	"github.com/go-dlock/dlock/internal/renewal"
)

// How long Do waits for its last write, which then goes on in the background.
const (
	resultTimeout   = time.Second
	rollbackTimeout = 25 * time.Millisecond // when the store has just failed
)

var (
	errTaken   = errors.New("the key has a record")
	errGone    = fmt.Errorf("%w: its record has expired or was deleted", dlock.ErrLost)
	errTooSlow = fmt.Errorf("%w: the key's record ran out before it could be used", dlock.ErrUnavailable)
)

// A running is the record that keeps repeats out while an attempt's work runs.
type running struct {
	table  state.Table
	change state.Change // that renews it
	keeper renewal.Keeper
}

func (s *Store) newRunning(a *Attempt) *running {
	ours := string(newRecord(stateRunning, a.Fingerprint, rand.Text()))
	r := &running{table: s.table, change: state.Change{Key: "dlock:idempotency:" + a.ID, Ours: ours, Value: ours, TTL: s.cfg.TTL}}
	r.keeper = renewal.Keeper{Name: s.name + a.ID, Renew: r.renew, Lost: func(cause error) {
		s.cfg.Logger.Warn("dlock: lease lost", "key", "idempotency "+a.ID, "cause", cause)
	}}
	return r
}

// begin writes the record, and returns the context for the work. If the key has
// another, it returns that one and errTaken.
func (r *running) begin(ctx context.Context) (_ context.Context, found record, _ error) {
	create, term := r.change, driver.Term{Start: time.Now(), Length: r.change.TTL}
	create.OrAbsent = true
	// It is seen through even if ctx ends, or the deletion that follows could overtake it.
	applied, other, err := r.table.Apply(context.WithoutCancel(ctx), create)
	if err == nil && !applied {
		return nil, record(other), errTaken
	}
	if err == nil {
		ctx = r.keeper.Start(ctx, term)
		if r.keeper.Err() == nil {
			return ctx, "", nil
		}
		err = errTooSlow
	}
	r.replace("", 0, rollbackTimeout)
	return nil, "", err
}

// run stops the renewals even if work panics, which so leaves the record to expire.
func (r *running) run(ctx context.Context, work func(context.Context) ([]byte, error)) ([]byte, error) {
	defer r.keeper.Stop(dlock.ErrReleased)
	return work(ctx)
}

func (r *running) renew() error {
	applied, _, err := r.table.Apply(context.Background(), r.change)
	if err == nil && !applied {
		return errGone
	}
	return err
}

// replace puts final in the record's place, or with "" deletes it. It tries for
// as long as the record could last, and waits for at most timeout.
func (r *running) replace(final record, retention, timeout time.Duration) {
	change := r.change
	// Even if our record has expired meanwhile, a result is worth keeping.
	change.Value, change.TTL, change.OrAbsent = string(final), retention, final != ""
	done, giveUp := make(chan struct{}), time.Now().Add(timeout+r.change.TTL)
	go func() {
		defer close(done)
		for pause := renewal.Backoff(0); ; pause = renewal.Backoff(pause) {
			if _, _, err := r.table.Apply(context.Background(), change); err == nil || time.Now().After(giveUp) {
				return
			}
			time.Sleep(pause)
		}
	}()
	select {
	case <-done:
	case <-time.After(timeout):
	}
}
