package ratelimit

import (
	"context"
	_ "embed"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock/guard/internal/state"
	"github.com/go-dlock/dlock/internal/rediscall"
)

type buckets interface {
	// take removes cost tokens if there are that many, and returns how many are left.
	take(ctx context.Context, key string, cost int) (taken bool, left float64, err error)
	fill(ctx context.Context, key string) error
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
