package redistest

import (
	"context"

	"github.com/redis/go-redis/v9"
)

// A Hook is a [redis.Hook] that sees each command before it is sent. Either function may be nil.
type Hook struct{ Alone, InPipeline func(redis.Cmder) }

// DialHook implements [redis.Hook].
func (Hook) DialHook(next redis.DialHook) redis.DialHook { return next }

// ProcessHook implements [redis.Hook].
func (h Hook) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if h.Alone != nil {
			h.Alone(cmd)
		}
		return next(ctx, cmd)
	}
}

// ProcessPipelineHook implements [redis.Hook].
func (h Hook) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		for i := 0; i < len(cmds) && h.InPipeline != nil; i++ {
			h.InPipeline(cmds[i])
		}
		return next(ctx, cmds)
	}
}
