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
	"github.com/go-dlock/dlock/internal/rediscall"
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
	return r.run(ctx, false, script, key, args...)
}

func (r *Redis) run(ctx context.Context, urgent bool, script *redis.Script, key string, args ...any) (*redis.Cmd, error) {
	cmd, err := rediscall.Within(ctx, r.rdb, key, r.timeout, func(ctx context.Context) (*redis.Cmd, error) {
		rdb := r.rdb
		if urgent {
			if node := rediscall.NodeOf(ctx, rdb, key); node != nil && rediscall.FullPool(node) != nil {
				rdb = rediscall.Spare(node, r.timeout)
			}
		}
		cmd := script.Run(ctx, rdb, []string{key}, args...)
		return cmd, cmd.Err()
	})
	if err != nil {
		return nil, fmt.Errorf("%w: %w", dlock.ErrUnavailable, err)
	}
	return cmd, nil
}

//go:embed change.lua
var changeSource string

var changeScript = redis.NewScript(changeSource)

// Apply implements [Table].
func (r *Redis) Apply(ctx context.Context, c Change) (applied bool, found string, err error) {
	cmd, err := r.run(ctx, c.Urgent, changeScript, c.Key, c.Ours, c.OrAbsent, c.Value, c.TTL.Milliseconds()+1, c.Always)
	if err != nil {
		return false, "", err
	}
	refusal, _ := cmd.Val().([]any)
	if len(refusal) < 2 {
		return true, "", nil
	}
	found, _ = refusal[0].(string)
	millis, _ := refusal[1].(int64)
	if cut, needed := c.cut(found, time.Duration(millis)*time.Millisecond); needed {
		_, _, err = r.Apply(ctx, cut)
	}
	return false, found, err
}
