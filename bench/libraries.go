package main

import (
	"context"
	"crypto/rand"
	"errors"
	"math"
	"time"

	"github.com/bsm/redislock"
	"github.com/go-redsync/redsync/v4"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"
	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"
	"github.com/redis/rueidis/rueidislock"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver/dlockredis"
)

const (
	peerTTL = 10 * time.Second // dlock's default

	// peerRetry is for the peers that have no delay of their own between tries.
	peerRetry = 10 * time.Millisecond
)

// A library makes clients, each with connections of its own, as a process would have.
type library struct {
	name    string
	connect func(addr string) (*client, error)
}

type client struct {
	// do waits for the mutex on key, and runs work under it.
	do    func(ctx context.Context, key string, work func()) error
	close func()
}

var libraries = []library{
	{"dlock", connectDlock},
	{"redsync", connectRedsync},
	{"redislock", connectRedislock},
	{"rueidislock", connectRueidislock},
	{"SET NX", connectSetNX},
}

func newDlock(addr string) (locks *dlock.Client, closeAll func(), err error) {
	rdb := redis.NewClient(&redis.Options{Addr: addr})
	backend, err := dlockredis.New(rdb, nil)
	if err != nil {
		return nil, nil, err
	}
	locks, err = dlock.New(backend, nil)
	return locks, func() { _, _ = locks.Close(), rdb.Close() }, err
}

func connectDlock(addr string) (*client, error) {
	locks, closeAll, err := newDlock(addr)
	return &client{close: closeAll, do: func(ctx context.Context, key string, work func()) error {
		return locks.Mutex(key).Do(ctx, func(context.Context) error {
			work()
			return nil
		})
	}}, err
}

func connectRedsync(addr string) (*client, error) {
	rdb := redis.NewClient(&redis.Options{Addr: addr})
	locks := redsync.New(goredis.NewPool(rdb))
	return &client{close: func() { _ = rdb.Close() }, do: func(ctx context.Context, key string, work func()) error {
		mutex := locks.NewMutex(key, redsync.WithExpiry(peerTTL), redsync.WithTries(math.MaxInt))
		if err := mutex.LockContext(ctx); err != nil {
			return err
		}
		work()
		_, err := mutex.UnlockContext(ctx)
		return err
	}}, nil
}

func connectRedislock(addr string) (*client, error) {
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
	}}, nil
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

func connectSetNX(addr string) (*client, error) {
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
	}}, nil
}
