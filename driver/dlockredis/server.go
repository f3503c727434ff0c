package dlockredis

import (
	"context"
	"embed"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

// callTimeout bounds each step of a call: the wait in a lane, getting a
// connection, writing, and reading.
const callTimeout = 2 * time.Second

//go:embed lua/*.lua
var luaFiles embed.FS

var (
	scriptSource = joinLua("call", "shortcut", "claim", "holders", "queue", "operations")
	scriptHash   = redis.NewScript(scriptSource).Hash()
)

func joinLua(names ...string) (source string) {
	for _, name := range names {
		text, _ := luaFiles.ReadFile("lua/" + name + ".lua") // no test passes without one
		source += string(text)
	}
	return source
}

// A server runs the script on one Redis.
type server struct {
	rdb    *redis.Client
	recent atomic.Pointer[callContext]
}

// A callContext bounds the calls that start within a moment of each other. A
// timer for each would cost a lone caller a fifth of its speed.
type callContext struct {
	context.Context
	cancel context.CancelFunc // left to the timer
	made   time.Time
}

// callContext does not derive from the backend's: a call that is out runs to
// its end, so that its fate is known.
func (s *server) callContext() context.Context {
	c := s.recent.Load()
	if c == nil || time.Since(c.made) > callTimeout/20 {
		c = &callContext{made: time.Now()}
		c.Context, c.cancel = context.WithTimeout(context.Background(), callTimeout)
		s.recent.Store(c)
	}
	return c.Context
}

// run performs ops in one script call, in order, and fills in their results.
func (s *server) run(ops []*op) {
	sent := time.Now()
	replies, err := s.eval(ops)
	if isDropped(err) {
		// Under TLS go-redis cannot tell that a pooled connection is dead, and
		// if one is, all may be. Go through them, and on to a new one.
		for spare := int(s.rdb.PoolStats().IdleConns); spare >= 0 && isDropped(err) && time.Since(sent) < callTimeout; spare-- {
			replies, err = s.eval(ops)
		}
		for _, o := range ops {
			o.resent = true
		}
	}
	if redis.IsPermissionError(err) && len(ops) > 1 {
		// An ACL that denies one key refuses the whole call. Find which.
		s.run(ops[:len(ops)/2])
		s.run(ops[len(ops)/2:])
		return
	}
	if err == nil && len(replies) != len(ops) {
		err = fmt.Errorf("%d replies to %d operations", len(replies), len(ops))
	}
	var failure *fault
	if err != nil {
		failure = callFault(err)
	}
	for i, o := range ops {
		o.sent, o.fault = sent, failure
		if failure == nil {
			o.decode(replies[i])
		}
	}
}

func (s *server) eval(ops []*op) ([]any, error) {
	ctx, args := s.callContext(), scriptArgs(ops)
	replies, err := s.sendOnce(ctx, args)
	if redis.HasErrorPrefix(err, "NOSCRIPT") {
		return s.sendOnce(ctx, append([]any{"eval", scriptSource}, args[2:]...))
	}
	return replies, err
}

// scriptArgs passes pointers, which unlike strings fit an interface without a copy.
func scriptArgs(ops []*op) []any {
	n := len(ops)
	args := append(make([]any, 0, 3*n+5), "evalsha", scriptHash, 2*n+1)
	verbs := make([]byte, n)
	for i, o := range ops {
		verbs[i] = o.letter()
		args = append(args, &o.claim.key)
	}
	for _, o := range ops {
		args = append(args, &o.claim.queue)
	}
	args = append(args, counterKey, verbs)
	for _, o := range ops {
		args = append(args, &o.record)
	}
	return args
}

func (s *server) sendOnce(ctx context.Context, args []any) ([]any, error) {
	cmd := redis.NewCmd(ctx, args...)
	if err := s.rdb.Process(ctx, unretried{cmd}); err != nil {
		return nil, err
	}
	return cmd.Slice()
}

// unretried stops go-redis from sending a command again after a lost reply,
// which would hide from us that the first may have run, or may yet.
type unretried struct{ *redis.Cmd }

func (unretried) NoRetry() bool { return true }
