package idempotency

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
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
	key    runKey

	mu    sync.Mutex
	calls int           // of Do that are under way: the first, and those nested in it
	last  *state.Change // for the last of them to make; nil leaves the record to expire
}

func (s *Store) newRunning(a *Attempt) *running {
	ours := string(newRecord(stateRunning, a.Fingerprint, rand.Text()))
	r := &running{table: s.table, key: runKey{s, a.ID}, calls: 1, change: state.Change{Key: "dlock:idempotency:" + a.ID, Ours: ours, Value: ours, TTL: s.cfg.TTL}}
	r.keeper = renewal.Keeper{Renew: r.renew, Lost: func(cause error) {
		s.cfg.Logger.Warn("dlock: lease lost", "key", "idempotency "+a.ID, "cause", cause)
	}}
	return r
}

// begin writes the record, and returns the context for the work. If the key has
// another, it returns that one and errTaken.
func (r *running) begin(ctx context.Context) (_ context.Context, found record, _ error) {
	if err := ctx.Err(); err != nil {
		return nil, "", err
	}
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
	r.endAs("", 0)
	r.write(*r.last, rollbackTimeout)
	return nil, "", err
}

func (r *running) renew() error {
	applied, _, err := r.table.Apply(context.Background(), r.change)
	if err == nil && !applied {
		return errGone
	}
	return err
}

// endAs has final put in the record's place, or with "" has it deleted.
func (r *running) endAs(final record, retention time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	// Even if our record has expired meanwhile, a result is worth keeping.
	r.last = &state.Change{Key: r.change.Key, Ours: r.change.Ours, OrAbsent: final != "", Value: string(final), TTL: retention}
}

// join counts a nested call, unless all have left.
func (r *running) join() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.calls > 0 {
		r.calls++
	}
	return r.calls > 0
}

// leave ends the record once no call is left, since a repeat must overlap none of them.
func (r *running) leave() {
	r.mu.Lock()
	r.calls--
	calls, last := r.calls, r.last
	r.mu.Unlock()
	if calls > 0 {
		return
	}
	r.keeper.Stop(dlock.ErrReleased)
	if last != nil {
		r.write(*last, resultTimeout)
	}
}

// write tries for as long as the record could last, and waits for at most timeout.
func (r *running) write(change state.Change, timeout time.Duration) {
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
