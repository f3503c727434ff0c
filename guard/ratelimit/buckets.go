package ratelimit

import (
	"context"
	_ "embed"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/time/rate"

	"github.com/go-dlock/dlock/guard/internal/state"
	"github.com/go-dlock/dlock/internal/rediscall"
)

type buckets interface {
	// take removes cost tokens if there are that many, and returns how many are left.
	take(ctx context.Context, key string, cost int) (taken bool, left float64, err error)
	fill(ctx context.Context, key string) error
}

type memoryBuckets struct {
	limit   Limit
	buckets state.Expiring[*rate.Limiter]
}

func (m *memoryBuckets) take(_ context.Context, key string, cost int) (taken bool, left float64, err error) {
	m.buckets.Lock()
	defer m.buckets.Unlock()
	bucket, found := m.buckets.Get(key)
	if !found {
		bucket = rate.NewLimiter(rate.Limit(m.limit.perSecond()), m.limit.Burst)
	}
	now := time.Now()
	taken, left = bucket.AllowN(now, cost), max(bucket.TokensAt(now), 0)
	m.buckets.Set(key, bucket, 0, m.limit.timeFor(float64(m.limit.Burst)-left))
	return taken, left, nil
}

func (m *memoryBuckets) fill(_ context.Context, key string) error {
	m.buckets.Lock()
	defer m.buckets.Unlock()
	m.buckets.Set(key, nil, 0, 0)
	return nil
}

// The script is our own because redis_rate's rounds its count of what remains:
// at 10 a second with a burst of 5, it can say 3 after one call.
//
//go:embed take.lua
var takeSource string

var takeScript = redis.NewScript(rediscall.Clock + takeSource)

type redisBuckets struct {
	limit  Limit
	server *state.Redis
}

func (r redisBuckets) take(ctx context.Context, key string, cost int) (taken bool, left float64, err error) {
	cmd, err := r.server.Run(ctx, takeScript, key, r.limit.perSecond(), r.limit.Burst, cost)
	if err != nil {
		return false, 0, err
	}
	reply, err := cmd.Float64Slice()
	if err != nil {
		return false, 0, err
	}
	return reply[0] == 1, reply[1], nil
}

var fillScript = redis.NewScript("return redis.call('DEL', KEYS[1])")

func (r redisBuckets) fill(ctx context.Context, key string) error {
	_, err := r.server.Run(ctx, fillScript, key)
	return err
}
