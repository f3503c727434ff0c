package idempotency_test

import (
	"context"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/guard/idempotency"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/redistest"
)

// outlast is work that needs its renewals.
func outlast(ctx context.Context, result string) ([]byte, error) {
	select {
	case <-time.After(ttl + ttl/2):
		return []byte(result), nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func TestWorkRunsOnceThoughRedisFillsUp(t *testing.T) {
	t.Parallel()
	rdb := redistest.Start(t).Client(t)
	var log testenv.Transcript
	store, err := idempotency.NewRedis(rdb, &idempotency.Config{TTL: ttl, Logger: log.Logger()})
	testenv.OK(t, err)
	r := &rig{t, store, idempotency.Request{Key: "k"}}
	testenv.OK(t, r.do(func(ctx context.Context) ([]byte, error) {
		testenv.OK(t, rdb.ConfigSet(ctx, "maxmemory", "1").Err())
		return outlast(ctx, strings.Repeat("x", 1000))
	}))
	testenv.Await(t, "the mark has replaced the running record", func() bool {
		return strings.HasPrefix(rdb.Get(t.Context(), rdb.RandomKey(t.Context()).Val()).Val(), "dlock1 unkept")
	})
	r.wantRefusal(idempotency.ErrNotKept)
	testenv.Contains(t, log.String(), "could not be stored", "OOM")

	r.request.Key = "new"
	r.wantRefusal(dlock.ErrUnavailable)
}

func TestWorkOutlastsAFullPool(t *testing.T) {
	t.Parallel()
	server := redistest.StartOneNodeCluster(t)
	cluster := redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{server.Addr}, PoolSize: 2})
	defer cluster.Close()
	direct := server.Client(t)
	for i, rdb := range []redis.UniversalClient{redistest.Connect(t, &redis.Options{Addr: server.Addr, PoolSize: 2}), cluster} {
		cfg := idempotency.Config{Namespace: strconv.Itoa(i)}
		r := newRig(t, rdb, cfg)
		testenv.OK(t, r.do(func(ctx context.Context) ([]byte, error) {
			go rdb.BLPop(context.Background(), 0, "nothing")
			go rdb.BLPop(context.Background(), 0, "nothing")
			testenv.Await(t, "the pool is full", func() bool {
				return direct.InfoMap(ctx, "clients").Item("Clients", "blocked_clients") == strconv.Itoa(2*i+2)
			})
			return outlast(ctx, "result")
		}))
		_, err := r.repeat()
		testenv.Is(t, err, dlock.ErrUnavailable)
		testenv.Contains(t, err.Error(), "all 2 connections of go-redis's pool")
		newRig(t, direct, cfg).wantReplay("result")
	}
}

func TestClockThatStepsBackBlocksNoKey(t *testing.T) {
	t.Parallel()
	server := redistest.Start(testenv.NewNetwork(t))
	rdb := server.Client(t)
	newRequest := func(cfg idempotency.Config, request idempotency.Request) *rig {
		r := newRig(t, rdb, cfg)
		r.request = request
		return r
	}
	crash := func(r *rig) {
		defer func() { _ = recover() }()
		_ = r.do(func(context.Context) ([]byte, error) { panic("as if it had died") })
	}
	dead, click := newRequest(idempotency.Config{}, idempotency.Request{Key: "dead"}), newRequest(idempotency.Config{}, idempotency.Request{Key: "click", Series: "s", Retention: ttl})
	crash(dead)
	crash(newRequest(idempotency.Config{TTL: 10 * time.Minute}, idempotency.Request{Key: "slow"}))
	click.wantRun("")
	brief := newRequest(idempotency.Config{}, idempotency.Request{Key: "kept", Series: "t", Retention: time.Hour})
	brief.wantRun("kept")
	brief.request.Retention = ttl / 10

	server.Host.StepClock(-time.Hour)
	slow := newRequest(idempotency.Config{}, idempotency.Request{Key: "slow"})
	slow.wantRefusal(idempotency.ErrInFlight)
	brief.wantReplay("kept")
	testenv.Await(t, "the dead one's key is usable", func() bool { return dead.runs("") })
	testenv.Await(t, "the click is no repeat", func() bool { return click.runs("") })
	slow.wantRefusal(idempotency.ErrInFlight) // each is cut to its own TTL, not to the caller's
	brief.wantReplay("kept")
}
