package rediscall

import (
	"context"
	"net"
	"sync"

	"github.com/redis/go-redis/v9"
)

// HasAddress reports whether rdb dials one address. Under Sentinel it has a
// placeholder, and asks where to go.
func HasAddress(rdb *redis.Client) bool {
	_, _, err := net.SplitHostPort(rdb.Options().Addr)
	return err == nil || rdb.Options().Network == "unix"
}

var seeking sync.Map // of the clients that SeekPrimary is at work on

// SeekPrimary follows a call that ran out of time. Go-redis 9.7 asks its sentinels
// in turn, and starts again from the first at each call, so a deadline of ours
// would keep it from ever getting past a silent one.
func SeekPrimary(rdb redis.UniversalClient) {
	if client, isOne := rdb.(*redis.Client); !isOne || HasAddress(client) {
		return
	}
	if _, busy := seeking.LoadOrStore(rdb, true); !busy {
		go func() {
			defer seeking.Delete(rdb)
			_ = Safely(func() error { return rdb.Ping(context.Background()).Err() }) // the next call shows the outcome
		}()
	}
}
