package rediscall

import (
	"context"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
)

// Within runs command on another goroutine, since go-redis cannot interrupt a
// read, and returns by the timeout. It explains what it can of a failure. If ctx
// ends first, that is the error.
func Within[T any](ctx context.Context, rdb redis.UniversalClient, timeout time.Duration, command func(context.Context) (T, error)) (none T, _ error) {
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
	select {
	case err := <-done:
		if err == nil {
			return result, nil
		} else if bounded.Err() == nil {
			return none, Explain(bounded, rdb, err)
		}
	case <-bounded.Done():
	}
	SeekPrimary(rdb)
	if err := ctx.Err(); err != nil {
		return none, err
	}
	return none, fmt.Errorf("Redis has not answered in %v", timeout) //nolint:staticcheck // it is a name
}
