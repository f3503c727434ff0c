package main

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"math"
	"time"

	"github.com/bsm/redislock"
	"github.com/go-redsync/redsync/v4"
	redsyncredis "github.com/go-redsync/redsync/v4/redis"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"
	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"
	"github.com/redis/rueidis/rueidislock"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver/dlockurl"
)

const (
	peerTTL = 10 * time.Second // dlock's default

	// peerRetry is for the peers that have no delay of their own between tries.
	peerRetry = 10 * time.Millisecond
)

// A library makes clients, each with connections of its own, as a process would have.
type library struct {
	name    string
	connect func() (*client, error)
}

type client struct {
	// do waits for the mutex on key, and runs work under it.
	do    func(ctx context.Context, key string, work func()) error
	close func()
}

// at returns a lab in which dlock, under this name and with opts, meets its peers at addr.
func (l *lab) at(ctx context.Context, addr, name string, opts ...dlock.Option) *lab {
	return l.elsewhere(l.servers, l.contestants(
		dlockAt(ctx, name, "redis://"+addr, opts...),
		library{"redsync", func() (*client, error) { return connectRedsync(addr), nil }},
		library{"redislock", func() (*client, error) { return connectRedislock(addr), nil }},
		library{"rueidislock", func() (*client, error) { return connectRueidislock(addr) }},
		library{"SET NX", func() (*client, error) { return connectSetNX(addr), nil }},
	)...)
}

func openDlock(ctx context.Context, url string) (*dlock.Client, error) {
	backend, err := dlockurl.Open(ctx, url)
	if err != nil {
		return nil, err
	}
	// It would warn of the replicas that some scenarios do not wait for.
	return dlock.New(backend, &dlock.Config{Logger: slog.New(slog.DiscardHandler)})
}

func dlockAt(ctx context.Context, name, url string, opts ...dlock.Option) library {
	return library{name, func() (*client, error) {
		locks, err := openDlock(ctx, url)
		return &client{close: func() { _ = locks.Close() }, do: func(ctx context.Context, key string, work func()) error {
			return locks.Mutex(key, opts...).Do(ctx, func(context.Context) error {
				work()
				return nil
			})
		}}, err
	}}
}

func connectRedsync(addrs ...string) *client {
	var nodes []redis.UniversalClient
	for _, addr := range addrs {
		nodes = append(nodes, redis.NewClient(&redis.Options{Addr: addr}))
	}
	return redsyncOn(nodes...)
}

func redsyncOn(nodes ...redis.UniversalClient) *client {
	var pools []redsyncredis.Pool
	for _, node := range nodes {
		pools = append(pools, goredis.NewPool(node))
	}
	locks := redsync.New(pools...)
	closeAll := func() {
		for _, node := range nodes {
			_ = node.Close()
		}
	}
	return &client{close: closeAll, do: func(ctx context.Context, key string, work func()) error {
		mutex := locks.NewMutex(key, redsync.WithExpiry(peerTTL), redsync.WithTries(math.MaxInt))
		if err := mutex.LockContext(ctx); err != nil {
			return err
		}
		work()
		_, err := mutex.UnlockContext(ctx)
		return err
	}}
}

func connectRedislock(addr string) *client {
	rdb := redis.NewClient(&redis.Options{Addr: addr})
	locks := redislock.New(rdb)
	opts := &redislock.Options{RetryStrategy: redislock.LinearBackoff(peerRetry)}
	return &client{close: func() { _ = rdb.Close() }, do: func(ctx context.Context, key string, work func()) error {
		lock, err := locks.Obtain(ctx, key, peerTTL, opts)
		if err != nil {
			return err
		}
		work()
		return lock.Release(ctx)
	}}
}

func connectRueidislock(addr string) (*client, error) {
	locks, err := rueidislock.NewLocker(rueidislock.LockerOption{
		ClientOption:   rueidis.ClientOption{InitAddress: []string{addr}},
		KeyMajority:    1,
		NoLoopTracking: true,
		KeyValidity:    peerTTL,
		// With its default of 20 ms, a busy moment strands goroutines on free keys.
		TryNextAfter: time.Second,
	})
	if err != nil {
		return nil, err
	}
	return &client{close: locks.Close, do: func(ctx context.Context, key string, work func()) error {
		_, release, err := locks.WithContext(ctx, key)
		if err != nil {
			return err
		}
		work()
		release()
		return nil
	}}, nil
}

var releaseScript = redis.NewScript(`return redis.call('GET', KEYS[1]) == ARGV[1] and redis.call('DEL', KEYS[1]) or 0`)

func connectSetNX(addr string) *client {
	rdb := redis.NewClient(&redis.Options{Addr: addr})
	return &client{close: func() { _ = rdb.Close() }, do: func(ctx context.Context, key string, work func()) error {
		owner := rand.Text()
		for {
			err := rdb.SetArgs(ctx, key, owner, redis.SetArgs{Mode: "NX", TTL: peerTTL}).Err()
			if err == nil {
				break
			} else if !errors.Is(err, redis.Nil) {
				return err
			}
			time.Sleep(peerRetry)
		}
		work()
		return releaseScript.Run(ctx, rdb, []string{key}, owner).Err()
	}}
}
