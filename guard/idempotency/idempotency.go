// Package idempotency runs work once for each key, and gives repeats its result.
//
// Packages dlockgin and dlockhttp have middleware for it, which implements the
// Idempotency-Key header. [Store.Do] serves anything else, such as a consumer
// of messages.
//
// A process that dies during the work leaves its key usable again after a TTL,
// whatever the work had written by then. If that must not be repeated, use
// [StoreIn], or store [Attempt.ID] in the same transaction, under a unique constraint.
package idempotency

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock/guard/internal/state"
)

const guard = "idempotency"

// The reasons, beside dlock.ErrUnavailable, for which [Store.Do] does not run the work.
var (
	ErrInFlight = errors.New("idempotency: the first request with this key is still running")
	ErrMismatch = errors.New("idempotency: this key was used with another payload")
	ErrNotKept  = errors.New("idempotency: the work was done, but its result was not kept")
)

// Config holds a Store's settings. A zero field takes its default.
type Config struct {
	// Retention is how long a result is kept. The default is 24 hours.
	Retention time.Duration

	// TTL is the longest that a dead process blocks its key. A live one renews
	// it for as long as the work runs. The default is 10 s.
	TTL time.Duration

	// MaxResult is the size of the largest result that is kept. The default is
	// 256 KiB, and the most 16 MiB.
	MaxResult int

	// Namespace sets apart deployments that share a store.
	Namespace string

	// NoCreate keeps [NewSQL]'s store from creating its table. See dlocksql.Schema.
	NoCreate bool

	// Logger hears of keys that were lost during their work, and of results that
	// could not be stored. The default is [slog.Default].
	Logger *slog.Logger
}

// A Store remembers keys and their results. It is safe for concurrent use, and needs no closing.
type Store struct {
	cfg   Config
	table state.Table
}

// NewMemory returns a store for this process alone. A nil cfg means the
// defaults. Once it holds 256 MiB it is unavailable to new keys, until old ones expire.
func NewMemory(cfg *Config) (*Store, error) { return newStore(state.NewMemory(), cfg) }

// NewRedis returns a store on rdb, which may be a Sentinel or Cluster client,
// without any I/O. A nil cfg means the defaults.
func NewRedis(rdb redis.UniversalClient, cfg *Config) (*Store, error) {
	table, err := state.NewRedis(guard, rdb, 2*time.Second)
	if err != nil {
		return nil, err
	}
	return newStore(table, cfg)
}

func newStore(table state.Table, given *Config) (*Store, error) {
	cfg := *cmp.Or(given, &Config{})
	cfg.Retention, cfg.TTL, cfg.MaxResult = cmp.Or(cfg.Retention, 24*time.Hour), cmp.Or(cfg.TTL, 10*time.Second), cmp.Or(cfg.MaxResult, 256<<10)
	if cfg.MaxResult < 0 || cfg.MaxResult > 16<<20 {
		return nil, state.Invalid(guard, fmt.Sprintf("a largest result of %d bytes is not from 1 to 16 MiB", cfg.MaxResult))
	}
	if err := cmp.Or(state.CheckDuration(guard, "a retention", cfg.Retention), state.CheckDuration(guard, "a TTL", cfg.TTL)); err != nil {
		return nil, err
	}
	cfg.Logger = cmp.Or(cfg.Logger, slog.Default())
	return &Store{cfg, table}, nil
}

// MaxResult returns the size of the largest result that the store keeps.
func (s *Store) MaxResult() int { return s.cfg.MaxResult }

// A Request names a piece of work.
type Request struct {
	// Key is any string but the empty one. Include in it whose key it is.
	Key string

	// Payload is what a repeat must match. Only a digest of it is kept.
	Payload []byte

	// Retention, if not 0, replaces the store's.
	Retention time.Duration

	// Series, if not empty, names requests of which only the latest can be
	// repeated. A key runs anew if another key of its series has run since, as the
	// last of "on", "off", "on" must. Which one is the latest is remembered for an
	// hour longer than its result.
	Series string
}

// Do runs work and keeps its result, or returns the result of the call that did.
//
// An error from work means that it has done nothing: Do returns it, and the key
// is usable again. So return a failure that must not be repeated as a result.
// The exception is [ErrNotKept], which says that the work is done and has no
// result to keep. Repeats get that error, as they do after a result that is
// too large, or that a full store will not take.
//
// work's context ends if the key cannot be renewed, before a repeat can start.
// If that happens, or the store has lost the key, the work may have run twice:
// Do returns its result with an error that matches dlock.ErrLost.
//
// If work panics, the key is usable again after a TTL, as after a crash. A call
// from inside work with the same key is part of that work, and simply runs.
// Of two such calls at once, the second is [ErrInFlight].
func (s *Store) Do(ctx context.Context, req Request, work func(context.Context) ([]byte, error)) (result []byte, replayed bool, err error) {
	if req.Key == "" || work == nil {
		return nil, false, state.Invalid(guard, "the key is empty, or the work nil")
	}
	retention := cmp.Or(req.Retention, s.cfg.Retention)
	if err := state.CheckDuration(guard, "a retention", retention); err != nil {
		return nil, false, err
	}
	a := &Attempt{ID: state.Digest(s.cfg.Namespace, req.Key), Fingerprint: state.Digest(string(req.Payload))}
	ctx = context.WithValue(ctx, attemptKey{}, a)
	if outer, nested := ctx.Value(runKey{s, a.ID}).(*run); nested && outer.keeper.Covers(ctx) && outer.join() {
		a.record = outer.own
		defer func() { _ = outer.leave() }() // the first call reports a loss
		result, err = outer.nest(ctx, work)
		return result, false, err
	}

	r := s.newRunning(a)
	if table, isSQL := s.table.(*state.SQL); isSQL {
		r.own = &sqlRecord{table: table, running: r.change, fingerprint: a.Fingerprint, retention: retention, maxResult: s.cfg.MaxResult}
		defer keepReserve(table)()
	}
	a.record = r.own
	if req.Series != "" {
		r.series = s.newSeries(req.Series, a.ID, retention)
	}
	ctx, found, err := r.begin(ctx)
	if errors.Is(err, errTaken) {
		result, err = found.answer(a.Fingerprint)
		return result, err == nil, err
	} else if err != nil {
		return nil, false, fmt.Errorf("%s: %w", guard, err)
	}
	defer func() {
		if lost := r.leave(); lost != nil && !errors.Is(err, lost) {
			err = errors.Join(fmt.Errorf("%s: %w", guard, lost), err)
		}
	}()

	result, err = r.run(ctx, work)
	switch {
	case a.Forgotten() || (err != nil && !errors.Is(err, ErrNotKept)):
		r.endAs("", 0)
	case err != nil || len(result) > s.cfg.MaxResult:
		r.endAs(r.notKept, retention)
	default:
		r.endAs(newRecord(stateDone, a.Fingerprint, string(result)), retention)
	}
	return result, false, err
}
