package ratelimit_test

import (
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/guard/ratelimit"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/redistest"
)

// All the guards call Redis by the same code.
func TestFailureNamesItsCause(t *testing.T) {
	servers := []*redistest.Server{redistest.Start(t)}
	hooked := servers[0].Client(t)
	hooked.AddHook(redistest.Hook{Alone: func(redis.Cmder) { panic("a bug") }})
	for cause, rdb := range map[string]*redis.Client{
		"hook panicked: a bug": hooked,
		"hangs up on HELLO":    redistest.Connect(t, &redis.Options{Addr: redistest.StartFront(t, servers, redistest.HangUpOn("HELLO")).Addr}),
		"needs Lua scripts":    redistest.Start(t, redistest.Without("EVAL", "EVALSHA")...).Client(t),
	} {
		limiter, err := ratelimit.NewRedis(rdb, ratelimit.Limit{Name: "n", Rate: 1, Per: time.Second, Timeout: testenv.Patience})
		testenv.OK(t, err)
		_, err = limiter.Allow(t.Context(), "k", 1)
		testenv.Is(t, err, dlock.ErrUnavailable)
		testenv.Contains(t, err.Error(), cause)
	}
}
