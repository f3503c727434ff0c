package state

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock"
)

// A Redis runs scripts on a user's client, within a time limit of its own.
type Redis struct {
	rdb     redis.UniversalClient
	timeout time.Duration
}

// NewRedis returns a Redis that gives each call timeout, for the named guard.
func NewRedis(guard string, rdb redis.UniversalClient, timeout time.Duration) (*Redis, error) {
	if v := reflect.ValueOf(rdb); !v.IsValid() || (v.Kind() == reflect.Pointer && v.IsNil()) {
		return nil, Invalid(guard, "the Redis client is nil")
	}
	if _, isRing := rdb.(*redis.Ring); isRing {
		return nil, fmt.Errorf("%s: %w: a Ring moves keys to another server when one fails", guard, errors.ErrUnsupported)
	}
	return &Redis{rdb, timeout}, nil
}

// Run runs script on one key. Its error matches dlock.ErrUnavailable, and ctx's
// if that has ended. The script may run twice, or after Run has failed.
func (r *Redis) Run(ctx context.Context, script *redis.Script, key string, args ...any) (*redis.Cmd, error) {
	bounded, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	answered := make(chan *redis.Cmd, 1)
	go func() { answered <- script.Run(bounded, r.rdb, []string{key}, args...) }() // go-redis cannot interrupt a read

	select {
	case cmd := <-answered:
		if cmd.Err() == nil {
			return cmd, nil
		} else if bounded.Err() == nil {
			return nil, fmt.Errorf("%w: %w", dlock.ErrUnavailable, cmd.Err())
		}
	case <-bounded.Done():
	}
	if err := ctx.Err(); err != nil {
		return nil, fmt.Errorf("%w: %w", dlock.ErrUnavailable, err)
	}
	return nil, fmt.Errorf("%w: Redis has not answered in %v", dlock.ErrUnavailable, r.timeout)
}

//go:embed change.lua
var changeSource string

var changeScript = redis.NewScript(changeSource)

// Apply implements [Table].
func (r *Redis) Apply(ctx context.Context, c Change) (applied bool, found string, err error) {
	cmd, err := r.Run(ctx, changeScript, c.Key, c.Ours, c.OrAbsent, c.Value, c.TTL.Milliseconds()+1)
	if err != nil {
		return false, "", err
	}
	found, refused := cmd.Val().(string)
	return !refused, found, nil
}
