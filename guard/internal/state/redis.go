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
	return r.runOn(ctx, r.rdb, script, key, args...)
}

func (r *Redis) runOn(ctx context.Context, rdb redis.UniversalClient, script *redis.Script, key string, args ...any) (*redis.Cmd, error) {
	cmd, err := rediscall.Within(ctx, r.rdb, key, r.timeout, func(ctx context.Context) (*redis.Cmd, error) {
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
	if node := r.fullNode(ctx, c); node != nil {
		// A spare skips a Cluster's own hooks and redirections, so only a record that it finds counts.
		existing := c
		existing.OrAbsent = false
		if applied, found, err := r.applyOn(ctx, rediscall.Spare(node, r.timeout), existing); applied || found != "" {
			return applied, found, err
		}
	}
	return r.applyOn(ctx, r.rdb, c)
}

// fullNode returns the client that an urgent change would have to wait for, if there is one.
func (r *Redis) fullNode(ctx context.Context, c Change) *redis.Client {
	if !c.Urgent {
		return nil
	}
	if node := rediscall.NodeOf(ctx, r.rdb, c.Key); node != nil && rediscall.FullPool(node) != nil {
		return node
	}
	return nil
}

func (r *Redis) applyOn(ctx context.Context, rdb redis.UniversalClient, c Change) (applied bool, found string, err error) {
	cmd, err := r.runOn(ctx, rdb, changeScript, c.Key, c.Ours, c.OrAbsent, c.Value, c.TTL.Milliseconds()+1, c.Always)
	if err != nil {
		return false, "", err
	}
	refusal, _ := cmd.Val().([]any)
	if len(refusal) < 2 {
		return true, "", nil
	}
	found, _ = refusal[0].(string)
	millis, _ := refusal[1].(int64)
	c.noteLeft(time.Duration(millis) * time.Millisecond)
	return false, found, nil
}
