package rediscall

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
)

// Within runs command on another goroutine, since go-redis cannot interrupt a
// read, and returns by the timeout. It explains what it can of a failure on
// key's server. If ctx ends first, that is the error.
func Within[T any](ctx context.Context, rdb redis.UniversalClient, key string, timeout time.Duration, command func(context.Context) (T, error)) (none T, _ error) {
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var result T
	done := make(chan error, 1)
	go func() {
		done <- Safely(func() (err error) {
			result, err = command(bounded)
			return err
		})
	}()
	var err error
	select {
	case err = <-done:
		if err == nil {
			return result, nil
		}
	case <-bounded.Done():
	}
	if bounded.Err() != nil {
		SeekPrimary(rdb)
		if ctx.Err() != nil {
			return none, ctx.Err()
		}
		err = fmt.Errorf("%w in %v", ErrNoAnswer, timeout)
	}
	if node := NodeOf(bounded, rdb, key); node != nil && !errors.As(err, new(redis.Error)) {
		return none, BlamePool(node, Explain(bounded, node, err))
	}
	return none, Explain(bounded, rdb, err)
}
