package idempotency

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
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

// maxRefusals is how often a store must renew a record and yet fail to take its result, to show that this does not fit.
const maxRefusals = 3

var (
	errTaken   = errors.New("the key has a record")
	errGone    = fmt.Errorf("%w: its record has expired or was deleted", dlock.ErrLost)
	errTooSlow = fmt.Errorf("%w: the key's record ran out before it could be used", dlock.ErrUnavailable)
)

// A running is the record that keeps repeats out while an attempt's work runs.
type running struct {
	table   state.Table
	own     state.Table  // for the record once it exists
	change  state.Change // that renews it
	keeper  renewal.Keeper
	key     runKey
	series  *series // nil if the request is in none
	log     *slog.Logger
	notKept record // no longer than the running one, so that a full store takes it

	logLoss sync.Once

	mu    sync.Mutex
	calls int           // of Do that are under way: the first, and those nested in it
	last  *state.Change // for the last of them to make; nil leaves the record to expire
}

func (s *Store) newRunning(a *Attempt) *running {
	ours := string(newRecord(stateRunning, a.Fingerprint, fmt.Sprint(rand.Text(), " ", s.cfg.TTL.Milliseconds()+1)))
	r := &running{table: s.table, own: s.table, key: runKey{s, a.ID}, calls: 1, notKept: newRecord(stateNotKept, a.Fingerprint, "")}
	r.change = state.Change{Key: "dlock:idempotency:" + a.ID, Ours: ours, Value: ours, TTL: s.cfg.TTL, Urgent: true}
	r.log, r.keeper = s.cfg.Logger, renewal.Keeper{Renew: r.renew, Lost: r.lost}
	return r
}

func (r *running) lost(cause error) {
	r.logLoss.Do(func() { r.log.Warn("dlock: lease lost", "key", "idempotency "+r.key.id, "cause", cause) })
}

// begin writes the record, and returns the context for the work. If the key has
// another, it returns that one and errTaken.
func (r *running) begin(ctx context.Context) (_ context.Context, found record, _ error) {
	if err := ctx.Err(); err != nil {
		return nil, "", err
	}
	create, term := r.change, driver.Term{Start: time.Now(), Length: r.change.TTL}
	create.OrAbsent, create.Urgent, create.Left = true, false, new(time.Duration)
	// It is seen through even if ctx ends, or the deletion that follows could overtake it.
	steady := context.WithoutCancel(ctx)
	applied, other, err := r.table.Apply(steady, create)
	if err == nil && r.series != nil && (applied || record(other).isFinished()) {
		applied, other, err = r.series.follow(steady, create, other)
	}
	if err == nil && !applied {
		_ = state.Cut(ctx, r.table, create, other, record(other).ttl()) // the next repeat tries again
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
	within(rollbackTimeout, func() { _ = r.insist(*r.last) }) // or it expires
	return nil, "", err
}

func (r *running) renew() error {
	applied, _, err := r.own.Apply(context.Background(), r.change)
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
	r.last = &state.Change{Key: r.change.Key, Ours: r.change.Ours, OrAbsent: final != "", Value: string(final), TTL: retention, Urgent: true}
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

// leave ends the record once no call is left, since a repeat must overlap none
// of them. It returns the loss of the record, if that is known.
func (r *running) leave() (lost error) {
	r.mu.Lock()
	r.calls--
	calls, last := r.calls, r.last
	r.mu.Unlock()
	if calls == 0 {
		r.keeper.Stop(dlock.ErrReleased)
	}
	found := make(chan error, 2)
	if err := r.keeper.Err(); errors.Is(err, dlock.ErrLost) {
		r.lost(err)
		found <- err
	}
	if calls == 0 && last != nil {
		within(resultTimeout, func() { r.end(*last, found) })
	}
	select {
	case lost = <-found:
	default:
	}
	return lost
}

// end makes the last change, and sends on lost if the record had gone by then.
//
// It looks first, because the change cannot tell: it may be sent twice, and a
// repeat that ran meanwhile may have stored the very same result.
func (r *running) end(last state.Change, lost chan<- error) {
	if last.Value == "" {
		_ = r.insist(last) // or it expires
		return
	}
	if err := r.renew(); errors.Is(err, dlock.ErrLost) {
		r.lost(err)
		lost <- err
	}
	if err := r.insist(last); err != nil {
		r.log.Warn("dlock: a result was not stored, so its work may run twice", "key", "idempotency "+r.key.id, "cause", err)
	}
}

// insist tries for as long as the record could last. For a result it keeps the record
// alive meanwhile, and settles for a mark that the work is done if the result does not fit.
func (r *running) insist(change state.Change) error {
	giveUp, refusals := time.Now().Add(resultTimeout+r.change.TTL), 0
	for pause := renewal.Backoff(0); ; pause = renewal.Backoff(pause) {
		applied, found, err := r.own.Apply(context.Background(), change)
		switch {
		case err == nil && !applied && found != change.Value:
			return errGone
		case err == nil || time.Now().After(giveUp):
			return err
		case change.Value != "" && refusals < maxRefusals && r.renew() == nil:
			giveUp, refusals = time.Now().Add(resultTimeout+r.change.TTL), refusals+1
			if refusals == maxRefusals {
				r.log.Warn("dlock: a result could not be stored, so repeats are only told that its work is done", "key", "idempotency "+r.key.id, "cause", err)
				change.Value = string(r.notKept)
			}
		}
		time.Sleep(pause)
	}
}

// within waits at most timeout for fn, which then goes on in the background.
func within(timeout time.Duration, fn func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		fn()
	}()
	select {
	case <-done:
	case <-time.After(timeout):
	}
}
