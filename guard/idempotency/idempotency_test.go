package idempotency_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/guard/idempotency"
	"github.com/go-dlock/dlock/guard/internal/statetest"
	"github.com/go-dlock/dlock/internal/parallel"
	"github.com/go-dlock/dlock/internal/testenv"
)

const ttl = 1500 * time.Millisecond

// A rig sends one request again and again.
type rig struct {
	*testing.T
	store   *idempotency.Store
	request idempotency.Request
}

func newRig(t *testing.T, rdb redis.UniversalClient, cfg idempotency.Config) *rig {
	cfg.Namespace, cfg.TTL, cfg.Logger = t.Name()+cfg.Namespace, cmp.Or(cfg.TTL, ttl), slog.New(slog.DiscardHandler)
	store, err := idempotency.NewMemory(&cfg)
	if rdb != nil {
		store, err = idempotency.NewRedis(rdb, &cfg)
	}
	testenv.OK(t, err)
	return &rig{t, store, idempotency.Request{Key: "k", Payload: []byte("payload")}}
}

func (r *rig) do(work func(context.Context) ([]byte, error)) error {
	_, _, err := r.store.Do(r.Context(), r.request, work)
	return err
}

// runs sends the request, with work that returns result, and reports whether that ran.
func (r *rig) runs(result string) (ran bool) {
	_ = r.do(func(context.Context) ([]byte, error) {
		ran = true
		return []byte(result), nil
	})
	return ran
}

func (r *rig) wantRun(result string) {
	r.Helper()
	testenv.Equal(r, "the work ran", r.runs(result), true)
}

func (r *rig) repeat() (string, error) {
	result, replayed, err := r.store.Do(r.Context(), r.request, func(context.Context) ([]byte, error) {
		r.Error("the work ran again")
		return nil, nil
	})
	testenv.Equal(r, "replayed", replayed, err == nil)
	return string(result), err
}

func (r *rig) wantReplay(want string) {
	r.Helper()
	got, err := r.repeat()
	testenv.OK(r, err)
	testenv.Equal(r, "the result", got, want)
}

func (r *rig) wantRefusal(want error) {
	r.Helper()
	_, err := r.repeat()
	testenv.Is(r, err, want)
}

func TestOnEveryStore(t *testing.T) {
	statetest.Suite{
		"a repeat gets the result, byte for byte": func(t *testing.T, rdb redis.UniversalClient) {
			r := newRig(t, rdb, idempotency.Config{MaxResult: 8})
			for _, result := range []string{"", " a b ", "\x00\xff\r\n", "12345678"} {
				r.request.Key = "{key} " + result
				r.wantRun(result)
				r.wantReplay(result)
				r.wantReplay(result)
			}
			newRig(t, rdb, idempotency.Config{Namespace: "other"}).wantRun("")
		},
		"of many at once, one runs": func(t *testing.T, rdb redis.UniversalClient) {
			r := newRig(t, rdb, idempotency.Config{TTL: time.Minute})
			var runs atomic.Int32
			var requests parallel.Group
			for range 50 {
				requests.Go(func() {
					if r.runs("") {
						runs.Add(1)
					}
				})
			}
			requests.Wait()
			testenv.Equal(t, "runs", runs.Load(), 1)
		},
		"another payload is refused, during and after": func(t *testing.T, rdb redis.UniversalClient) {
			r := newRig(t, rdb, idempotency.Config{})
			other := &rig{t, r.store, idempotency.Request{Key: "k", Payload: []byte("Payload")}}
			testenv.OK(t, r.do(func(context.Context) ([]byte, error) {
				other.wantRefusal(idempotency.ErrMismatch)
				return []byte("first"), nil
			}))
			other.wantRefusal(idempotency.ErrMismatch)
			r.wantReplay("first")
		},
		"work stays in flight for three TTLs": func(t *testing.T, rdb redis.UniversalClient) {
			r := newRig(t, rdb, idempotency.Config{})
			testenv.OK(t, r.do(func(ctx context.Context) ([]byte, error) {
				for range 12 {
					time.Sleep(ttl / 4)
					r.wantRefusal(idempotency.ErrInFlight)
				}
				return []byte("late"), ctx.Err()
			}))
			r.wantReplay("late")
		},
		"work that did nothing leaves the key usable": func(t *testing.T, rdb redis.UniversalClient) {
			r, refused := newRig(t, rdb, idempotency.Config{}), errors.New("refused")
			testenv.Is(t, r.do(func(context.Context) ([]byte, error) { return nil, refused }), refused)
			r.request.Payload = []byte("corrected")
			testenv.OK(t, r.do(func(ctx context.Context) ([]byte, error) {
				idempotency.Forget(ctx)
				return []byte("forgotten"), nil
			}))
			r.wantRun("")
		},
		"a crash leaves the key usable after a TTL": func(t *testing.T, rdb redis.UniversalClient) {
			r, began := newRig(t, rdb, idempotency.Config{}), time.Now()
			func() {
				defer func() { testenv.Equal(t, "the panic got out", recover() != nil, true) }()
				_ = r.do(func(context.Context) ([]byte, error) { panic("crash") })
			}()
			testenv.Await(t, "the work runs again", func() bool { return r.runs("") })
			testenv.Equal(t, "a TTL has passed", time.Since(began) >= ttl, true)
		},
		"too large a result is still not made twice": func(t *testing.T, rdb redis.UniversalClient) {
			r := newRig(t, rdb, idempotency.Config{MaxResult: 8})
			r.wantRun("123456789")
			time.Sleep(ttl + 100*time.Millisecond)
			r.wantRefusal(idempotency.ErrNotKept)
		},
		"a result expires": func(t *testing.T, rdb redis.UniversalClient) {
			r, began := newRig(t, rdb, idempotency.Config{Retention: 300 * time.Millisecond}), time.Now()
			r.wantRun("")
			testenv.Await(t, "the work runs again", func() bool { return r.runs("") })
			testenv.Equal(t, "the retention has passed", time.Since(began) >= 300*time.Millisecond, true)
		},
	}.Run(t)
}

func TestWorkThatIsCutOffEndsBeforeARepeatStarts(t *testing.T) {
	link := statetest.NewLink(t)
	cutOff, other := newRig(t, link.Proxied, idempotency.Config{}), newRig(t, link.Direct, idempotency.Config{})
	testenv.Is(t, cutOff.do(func(ctx context.Context) ([]byte, error) {
		heal := link.Cut()
		testenv.Await(t, "a repeat runs", func() bool { return other.runs("second") })
		testenv.Is(t, context.Cause(ctx), dlock.ErrLost)
		heal()
		return []byte("first"), nil
	}), dlock.ErrLost)
	other.wantReplay("second")
}

func TestWorkIsToldThatItsRecordWasLost(t *testing.T) {
	link := statetest.NewLink(t)
	for name, meanwhile := range map[string]func(*rig){
		"no repeat":                     func(*rig) {},
		"a repeat with another result":  func(r *rig) { r.wantRun("second") },
		"a repeat with the same result": func(r *rig) { r.wantRun("first") },
	} {
		var log testenv.Transcript
		store, err := idempotency.NewRedis(link.Direct, &idempotency.Config{TTL: time.Hour, Logger: log.Logger()})
		testenv.OK(t, err)
		r := &rig{t, store, idempotency.Request{Key: name}}
		result, _, err := store.Do(t.Context(), r.request, func(context.Context) ([]byte, error) {
			testenv.OK(t, link.Direct.FlushAll(t.Context()).Err())
			meanwhile(r)
			return []byte("first"), nil
		})
		testenv.Equal(t, "the result", string(result), "first")
		testenv.Equal(t, "a repeat ran once more", r.runs(""), false)
		testenv.Await(t, "the loss is logged", func() bool { return log.Count("lease lost") == 1 })
		testenv.Is(t, err, dlock.ErrLost)
	}
}

func TestResultOutlastsAShortOutage(t *testing.T) {
	link := statetest.NewLink(t)
	r := newRig(t, link.Proxied, idempotency.Config{TTL: time.Minute})
	testenv.OK(t, r.do(func(context.Context) ([]byte, error) {
		link.Apply(testenv.Sever)
		return []byte("result"), nil
	}))
	link.Apply(nil)
	testenv.Await(t, "the result is stored", func() bool {
		result, _ := r.repeat()
		return result == "result"
	})
}

func TestLostRepliesChangeNothing(t *testing.T) {
	link := statetest.NewLink(t)
	r := newRig(t, link.Proxied, idempotency.Config{TTL: time.Minute})
	r.wantRun("") // which loads the script
	for _, step := range []string{"dlock1 running", "dlock1 done"} {
		r.request.Key = step
		lost := link.Once(func(c *testenv.Chunk) bool { return c.IsReply && bytes.Contains(c.Request, []byte(step)) }, testenv.Sever)
		testenv.OK(t, r.do(func(context.Context) ([]byte, error) { return []byte("result"), nil }))
		testenv.Receive(t, lost)
		testenv.Await(t, "the result is stored", func() bool {
			result, _ := r.repeat()
			return result == "result"
		})
	}
}

func TestOutageRunsNothingAndLeavesTheKeyUsable(t *testing.T) {
	link := statetest.NewLink(t)
	r := newRig(t, link.Proxied, idempotency.Config{TTL: time.Hour})
	r.wantRun("")
	r.request.Key = "begun, and never answered"
	link.Apply(func(c *testenv.Chunk) bool { return !c.IsReply || testenv.Sever(c) })
	r.wantRefusal(dlock.ErrUnavailable)
	testenv.Equal(t, "records", len(link.Keys(t)), 2)

	link.Apply(nil)
	testenv.Await(t, "the work runs", func() bool { return r.runs("") })
}

func TestStoredRecordsAreRead(t *testing.T) {
	link := statetest.NewLink(t)
	store, err := idempotency.NewRedis(link.Direct, nil)
	testenv.OK(t, err)
	r := &rig{t, store, idempotency.Request{Key: "k", Payload: []byte("payload")}}
	for record, want := range map[string]error{
		"dlock1 done FQzlhRoduvLYRMMlyFoFog a b":  nil,
		"dlock1 running FQzlhRoduvLYRMMlyFoFog X": idempotency.ErrInFlight,
		"dlock1 unkept FQzlhRoduvLYRMMlyFoFog ":   idempotency.ErrNotKept,
		"dlock2 done FQzlhRoduvLYRMMlyFoFog a b":  dlock.ErrUnavailable,
	} {
		testenv.OK(t, link.Direct.Set(t.Context(), "dlock:idempotency:LqbzQXHRbYwtU5qcHSxyvA", record, 0).Err())
		result, err := r.repeat()
		testenv.Is(t, err, want)
		testenv.Equal(t, "the result is the record's end", strings.HasSuffix(record, result), true)
	}
}

func TestBadInputNamesTheCause(t *testing.T) {
	for cause, cfg := range map[string]idempotency.Config{"a TTL of 10ns": {TTL: 10}, "a retention of -1s": {Retention: -time.Second}, "16 MiB": {MaxResult: 1 << 30}} {
		_, err := idempotency.NewMemory(&cfg)
		testenv.Is(t, err, dlock.ErrInvalid)
		testenv.Contains(t, err.Error(), cause)
	}
	r := newRig(t, nil, idempotency.Config{})
	testenv.Is(t, r.do(nil), dlock.ErrInvalid)
	for _, r.request = range []idempotency.Request{{}, {Key: "k", Retention: 5}} {
		r.wantRefusal(dlock.ErrInvalid)
	}
}

func TestForgettingInnerWorkKeepsTheOuter(t *testing.T) {
	r := newRig(t, nil, idempotency.Config{})
	testenv.OK(t, r.do(func(ctx context.Context) ([]byte, error) {
		_, _, err := r.store.Do(ctx, idempotency.Request{Key: "inner"}, func(ctx context.Context) ([]byte, error) {
			idempotency.Forget(ctx)
			return nil, nil
		})
		return nil, err
	}))
	testenv.Equal(t, "the outer work ran again", r.runs(""), false)
}
