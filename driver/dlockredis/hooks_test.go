package dlockredis

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/redistest"
)

func (r *rig) hooked(addr string, hook redistest.Hook) *dlock.Client {
	rdb := redistest.Connect(r, &redis.Options{Addr: addr})
	rdb.AddHook(hook)
	return r.clientOn(rdb, Config{}, longTTL)
}

// prefixKeys rewrites at most so many of a script's keys.
func prefixKeys(most int) func(redis.Cmder) {
	return func(cmd redis.Cmder) {
		if args := cmd.Args(); cmd.Name() == "eval" || cmd.Name() == "evalsha" {
			for i := range min(args[2].(int), most) {
				args[3+i] = fmt.Sprintf("app:%v", args[3+i])
			}
		}
	}
}

func TestHookThatRewritesKeysWorks(t *testing.T) {
	t.Parallel()
	all, first := prefixKeys(1000), prefixKeys(1)
	for name, hook := range map[string]redistest.Hook{
		"every key": {Alone: all, InPipeline: all}, "the first key": {Alone: first, InPipeline: first}, "outside pipelines": {Alone: all},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			a, b := r.hooked(r.server.Addr, hook), r.hooked(r.server.Addr, hook)
			wantExclusion(t, "k", mutexes(a), b)
			testenv.Equal(t, "keys under the hook's prefix", len(r.rdb.Keys(t.Context(), "app:lock:k*").Val()), 200)

			page, err := b.List(t.Context(), dlock.Query{Prefix: "k"})
			testenv.OK(t, err)
			testenv.Equal(t, "listed", len(page.Locks), 200)
			lease := locktest.Take(t, a.Mutex("revoked"))
			locktest.Revoke(t, b, "revoked")
			testenv.Receive(t, lease.Done())
		})
	}
}

func TestHookThatMissesPipelinesIsRefusedWhereTheyAreNeeded(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.wantRefusal(r.hooked(r.front(redistest.ByFirstKey).Addr, redistest.Hook{Alone: prefixKeys(1000)}), "must rewrite both")
}

func TestHookThatPanicsFailsTheCall(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	var broken atomic.Bool
	explode := func(redis.Cmder) {
		if broken.Load() {
			panic("a bug in the hook")
		}
	}
	client := r.hooked(r.server.Addr, redistest.Hook{Alone: explode, InPipeline: explode})
	for range 2 { // at first use, and later
		broken.Store(true)
		r.wantRefusal(client, "hook panicked: a bug in the hook")
		_, err := client.List(t.Context(), dlock.Query{})
		testenv.Contains(t, fmt.Sprint(err), "a bug in the hook")
		locktest.WantDiagnosis(t, client, "danger ", "a bug in the hook")
		broken.Store(false)
		testenv.OK(t, client.Mutex("k").Do(t.Context(), func(context.Context) error { return nil }))
	}
}
