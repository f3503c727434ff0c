// Package redisstore keeps the shop's queue and cache in Redis.
package redisstore

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/internal/rediscall"
)

// callTimeout is how long Redis has to answer, retries and all.
const callTimeout = 2 * time.Second

// keyPrefix is part of the stored format.
const keyPrefix = "dlock:shop:"

// call returns [api.ErrUnavailable] for any error but [redis.Nil].
func call[T any](ctx context.Context, rdb redis.UniversalClient, command func(context.Context) (T, error)) (T, error) {
	result, err := rediscall.Within(ctx, rdb, keyPrefix, callTimeout, command)
	if err != nil && !errors.Is(err, redis.Nil) {
		err = fmt.Errorf("the shop's Redis is %w: %w", api.ErrUnavailable, err)
	}
	return result, err
}

var pingScript = redis.NewScript(`redis.call('SET', KEYS[1], '', 'PX', '1') return 1`)

// Ping reports whether Redis takes a write.
func Ping(ctx context.Context, rdb redis.UniversalClient) error {
	_, err := run(ctx, rdb, pingScript, []string{keyPrefix + "probe:ready"})
	return err
}

// run returns the number that script does.
func run(ctx context.Context, rdb redis.UniversalClient, script *redis.Script, keys []string, args ...any) (int64, error) {
	return call(ctx, rdb, func(ctx context.Context) (int64, error) { return script.Run(ctx, rdb, keys, args...).Int64() })
}
