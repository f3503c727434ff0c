package transport

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/internal/rediscall"
)

// urgently returns the client for a renewal, or for a check, which one may wait for.
func (s *Server) urgently() *redis.Client {
	if rediscall.FullPool(s.Client) != nil {
		return rediscall.Spare(s.given, CallTimeout)
	}
	return s.Client
}

// Process runs a command other than the script, which must be safe to send twice.
func (s *Server) Process(cmd redis.Cmder) error {
	args := slices.Clone(cmd.Args())
	_, err := s.skipDeadConnections(func() error {
		copy(cmd.Args(), args) // a hook may have rewritten them
		return s.urgently().Process(s.Deadline.Context(), cmd)
	})
	cmd.SetErr(err)
	return err
}

// Scan runs one step of SCAN.
func (s *Server) Scan(cursor uint64, pattern string, count int) (keys []string, next uint64, err error) {
	cmd := redis.NewScanCmd(context.Background(), nil, "scan", cursor, "match", pattern, "count", count)
	err = s.Process(cmd)
	keys, next = cmd.Val()
	return keys, next, err
}

func evalCmd(script string, keys []string, args ...any) *redis.Cmd {
	words := []any{"eval", script, len(keys)}
	for _, key := range keys {
		words = append(words, key)
	}
	return redis.NewCmd(context.Background(), append(words, args...)...)
}

func evalEach(script string, keys []string, args ...any) (cmds []*redis.Cmd) {
	for i := range keys {
		cmds = append(cmds, evalCmd(script, keys[i:i+1], args...))
	}
	return cmds
}

// pipeline is like Process, and returns copies of cmds with their results.
func (s *Server) pipeline(cmds []*redis.Cmd) []*redis.Cmd {
	sent := make([]*redis.Cmd, len(cmds))
	_, err := s.skipDeadConnections(func() error {
		for i, cmd := range cmds {
			sent[i] = redis.NewCmd(context.Background(), slices.Clone(cmd.Args())...)
		}
		return rediscall.SendAll(s.Deadline.Context(), s.urgently(), sent)
	})
	setMissingErrors(sent, err)
	return sent
}

// setMissingErrors is for a call that panicked, or that go-redis 9.7 had no connection for.
func setMissingErrors(cmds []*redis.Cmd, err error) {
	for _, cmd := range cmds {
		if cmd.Err() == nil && cmd.Val() == nil {
			cmd.SetErr(err)
		}
	}
}

// skipDeadConnections calls send, and reports whether it had to again. Under TLS
// go-redis cannot tell that a pooled connection is dead, and if one is, all may
// be. So this goes through them, and on to a new one.
func (s *Server) skipDeadConnections(send func() error) (resent bool, err error) {
	err = rediscall.Safely(send)
	if errors.Is(err, context.DeadlineExceeded) {
		rediscall.SeekPrimary(s.Client)
	}
	if !rediscall.IsDropped(err) {
		return false, err
	}
	began := time.Now()
	for idle := s.AddPoolStats(driver.PoolStats{}).Idle; idle >= 0 && rediscall.IsDropped(err) && time.Since(began) < CallTimeout; idle-- {
		err = rediscall.Safely(send)
	}
	return true, err
}
