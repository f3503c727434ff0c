// Package redisstore keeps the shop's queue and cache in Redis.
package redisstore

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
)

// callTimeout is how long Redis has to answer, retries and all.
const callTimeout = 2 * time.Second

// keyPrefix is part of the stored format.
const keyPrefix = "dlock:shop:"

// call runs command on another goroutine, since go-redis cannot interrupt a
// read. Any error but [redis.Nil] is [api.ErrUnavailable].
func call[T any](ctx context.Context, command func(context.Context) (T, error)) (none T, _ error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var result T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = command(ctx)
		done <- err
	}()
	var err error
	select {
	case err = <-done:
		if err == nil || errors.Is(err, redis.Nil) {
			return result, err
		}
	case <-ctx.Done():
		err = ctx.Err()
	}
	return none, fmt.Errorf("the shop's Redis is %w: %w", api.ErrUnavailable, err)
}

// Ping reports whether Redis answers.
func Ping(ctx context.Context, rdb redis.UniversalClient) error {
	_, err := call(ctx, func(ctx context.Context) (string, error) { return rdb.Ping(ctx).Result() })
	return err
}

// run returns the number that script does.
func run(ctx context.Context, rdb redis.Scripter, script *redis.Script, keys []string, args ...any) (int64, error) {
	return call(ctx, func(ctx context.Context) (int64, error) { return script.Run(ctx, rdb, keys, args...).Int64() })
}
