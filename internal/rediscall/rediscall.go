// Package rediscall has what all of dlock's calls to Redis share: the locks', the
// guards' and the shop's.
//
// So that it runs behind any proxy, a script works on one thing. That thing's key
// comes first, since some proxies route by it alone, and the others are in its
// slot. Each command is named by a literal and each key as KEYS[1], KEYS[2] and
// so on, with no command inside another, since Alibaba's proxy parses scripts.
package rediscall

import (
	_ "embed"
	"errors"
	"fmt"
	"io"
	"net"
	"syscall"
)

// Clock is the Lua that defines readClock.
//
//go:embed clock.lua
var Clock string

// ErrNoAnswer is the failure of a call that ran out of time.
var ErrNoAnswer = errors.New("Redis has not answered") //nolint:staticcheck // it is a name

// ErrPanic is the failure of a call in which a hook of the application's panicked.
var ErrPanic = errors.New("a go-redis hook panicked")

// Safely turns a panic of call into [ErrPanic]. Calls run on dlock's goroutines,
// where the application could not recover it.
func Safely(call func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("%w: %v", ErrPanic, value)
		}
	}()
	return call()
}

// IsDropped reports whether a call failed because the other end had closed its connection.
func IsDropped(err error) bool {
	if err == nil {
		return false // the common case, which so allocates nothing
	}
	var netErr *net.OpError
	if errors.As(err, &netErr) {
		return netErr.Op != "dial" && !netErr.Timeout()
	}
	// While it greets a server, go-redis unwraps a net.OpError.
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.ECONNRESET)
}
