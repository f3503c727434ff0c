//go:build unix

package main

import (
	"cmp"
	"context"
	"database/sql"
	"io"
	"log/slog"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/go-dlock/dlock/chaos/history"
	"github.com/go-dlock/dlock/chaos/plan"
	"github.com/go-dlock/dlock/guard/cronlock"
	"github.com/go-dlock/dlock/guard/idempotency"
)

// period is that of the scheduled job, and how often all workers turn to a new idempotency key.
const period = 200 * time.Millisecond

// guardedActs keep their records in the store, or beside ZooKeeper in the counter's database.
func (w *worker) guardedActs(store plan.Connection, counter *sql.DB) []act {
	warnings := slog.NewTextHandler(io.Discard, &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if id, found := strings.CutPrefix(a.Value.String(), "idempotency "); found && a.Key == "key" {
			w.record(history.Event{Warning: id})
		}
		return a
	}})
	cfg := &idempotency.Config{TTL: plan.TTL, Retention: 30 * time.Minute, Logger: slog.New(warnings)}
	var requests *idempotency.Store
	var jobs *cronlock.Guard
	var errs [2]error
	if store.Redis != nil {
		requests, errs[0] = idempotency.NewRedis(store.Redis[0], cfg)
		jobs, errs[1] = cronlock.NewRedis(w.locks, store.Redis[0], nil)
	} else {
		requests, errs[0] = idempotency.NewSQL(cmp.Or(store.DB, counter), cfg)
		jobs, errs[1] = cronlock.NewSQL(w.locks, cmp.Or(store.DB, counter), nil)
	}
	must(cmp.Or(errs[:]...))

	const brief = 100 * time.Millisecond
	anybodys := func(*rand.Rand) string { return time.Now().Truncate(period).String() }
	own := func(random *rand.Rand) string { return strconv.FormatUint(random.Uint64(), 16) }
	return []act{w.requesting(requests, anybodys, brief), w.requesting(requests, own, brief), w.requesting(requests, own, brief), w.requesting(requests, own, 2*plan.TTL), w.scheduling(jobs)}
}

// requesting sends each key again once its running record would have expired, and when it is told to rest.
func (w *worker) requesting(store *idempotency.Store, newKey func(*rand.Rand) string, longest time.Duration) act {
	type sent struct {
		key string
		at  time.Time
	}
	var toRepeat []sent
	return func(ctx context.Context, random *rand.Rand) {
		key := newKey(random)
		if w.request(ctx, store, key, time.Duration(random.Int64N(int64(longest)))) {
			toRepeat = append(toRepeat, sent{key, time.Now()})
		} else {
			sleep(ctx, period/4)
		}
		for len(toRepeat) > 0 && (time.Since(toRepeat[0].at) > 3*plan.TTL || ctx.Err() != nil) {
			w.request(context.WithoutCancel(ctx), store, toRepeat[0].key, 0)
			toRepeat = toRepeat[1:]
		}
	}
}

func (w *worker) request(ctx context.Context, store *idempotency.Store, key string, takes time.Duration) (ran bool) {
	c := &history.Call{ID: rand.Uint64(), Worker: w.Worker, Began: history.Now()}
	_, _, err := store.Do(ctx, idempotency.Request{Key: key}, func(ctx context.Context) ([]byte, error) {
		attempt, _ := idempotency.FromContext(ctx)
		c.Key, c.Ran = attempt.ID, true
		w.record(history.Event{Call: c})
		sleep(ctx, takes)
		return make([]byte, 200), nil
	})
	if c.Ran {
		c.Ended, c.Failed = history.Now(), err != nil
		w.record(history.Event{Call: c})
	}
	return c.Ran
}

func (w *worker) scheduling(guard *cronlock.Guard) act {
	return func(ctx context.Context, random *rand.Rand) {
		due := time.Now().Truncate(period).Add(period)
		sleep(ctx, time.Until(due)+moment(random))
		c := &history.Call{ID: rand.Uint64(), Worker: w.Worker, Key: due.Format(time.StampMilli), Scheduled: true, Began: history.Now()}
		w.record(history.Event{Call: c})
		_, err := guard.Run(ctx, "job", due, func(context.Context) error {
			c.Ran = true
			w.record(history.Event{Call: c})
			return nil
		})
		c.Ended, c.Failed = history.Now(), err != nil
		w.record(history.Event{Call: c})
	}
}
