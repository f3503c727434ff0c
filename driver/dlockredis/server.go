package dlockredis

import (
	"context"
	_ "embed"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
)

// callTimeout bounds each step of a call: the wait in a lane, getting a
// connection, writing, and reading.
const callTimeout = 2 * time.Second

var (
	//go:embed lua/claim.lua
	claimLua string
	//go:embed lua/holders.lua
	holdersLua string
	//go:embed lua/queue.lua
	queueLua string
	//go:embed lua/operations.lua
	operationsLua string

	scriptSource = claimLua + holdersLua + queueLua + operationsLua
	scriptHash   = redis.NewScript(scriptSource).Hash()
)

// A server runs the script on one Redis.
type server struct {
	rdb *redis.Client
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
	// Not the backend's context: a call that is out runs to its end, so that
	// its fate is known.
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	args := scriptArgs(ops)
	replies, err := s.sendOnce(ctx, args)
	if redis.HasErrorPrefix(err, "NOSCRIPT") {
		return s.sendOnce(ctx, append([]any{"eval", scriptSource}, args[2:]...))
	}
	return replies, err
}

func scriptArgs(ops []*op) []any {
	n := len(ops)
	args := append(make([]any, 0, 3*n+5), "evalsha", scriptHash, 2*n+1)
	verbs := make([]byte, n)
	for i, o := range ops {
		verbs[i] = byte(o.verb)
		args = append(args, o.key)
	}
	for _, o := range ops {
		args = append(args, o.queue)
	}
	args = append(args, counterKey, verbs)
	for _, o := range ops {
		args = append(args, string(o.record))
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
