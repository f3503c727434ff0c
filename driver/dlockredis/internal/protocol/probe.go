package protocol

import "github.com/go-dlock/dlock/internal/rediscall"

// ProbeName begins the keys that a client tries a server with, after the lock's
// prefix. No lock's key may start so.
const ProbeName = OwnPrefix + "probe:"

// The scripts that try a server.
const (
	// MarkOne makes its key, and MarkAll each of its keys, for ARGV[1] ms. The
	// deletion is a first write that a server out of memory allows.
	MarkOne = `redis.call('DEL', KEYS[1]) return redis.call('SET', KEYS[1], '', 'PX', ARGV[1])`
	MarkAll = `for i = 1, #KEYS do redis.call('DEL', KEYS[i]) redis.call('SET', KEYS[i], '', 'PX', ARGV[1]) end return 1`

	// TakeMark deletes its key, and returns 1 if that was there.
	TakeMark = `return redis.call('DEL', KEYS[1])`

	// Ping sends an empty message to the channel ARGV[1], by the same way as a grant.
	Ping = `local channel = ARGV[1] return redis.call('PUBLISH', channel, '')`
)

// ReadClock is a script that takes the keys of a lock, and returns the time and the token counter, or 0.
var ReadClock = rediscall.Clock + `local counter = redis.call('GET', KEYS[3]) return { readClock(), tonumber(counter) or 0 }`

// Probe returns lua/probe.lua in the dialect.
func (d Dialect) Probe() string {
	if d.NoPublish {
		return lua("probe")
	}
	return "local channel = '" + ChannelPrefix + "probe' redis.pcall('PUBLISH', channel, '')\n" + lua("probe")
}
