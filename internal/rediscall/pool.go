package rediscall

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// NodeOf returns the client whose pool serves key, or nil if that is unknown.
func NodeOf(ctx context.Context, rdb redis.UniversalClient, key string) (node *redis.Client) {
	if cluster, isCluster := rdb.(*redis.ClusterClient); isCluster {
		node, _ = cluster.MasterForKey(ctx, key) // the call will fail in the same way
		return node
	}
	node, _ = rdb.(*redis.Client)
	return node
}

// FullPool returns an error that names rdb's pool, if all its connections are in use.
func FullPool(rdb *redis.Client) error {
	stats, opts := rdb.PoolStats(), rdb.Options()
	if inUse := int(stats.TotalConns); stats.IdleConns == 0 && (inUse >= opts.PoolSize || (opts.MaxActiveConns > 0 && inUse >= opts.MaxActiveConns)) {
		return fmt.Errorf("all %d connections of go-redis's pool are in use (unless Redis is stuck, raise PoolSize, or give dlock a client of its own)", inUse)
	}
	return nil
}

// BlamePool adds the pool to the error of a call that the server did not answer, if that is full.
func BlamePool(rdb *redis.Client, err error) error {
	switch full := FullPool(rdb); {
	case full == nil:
		return err
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, ErrNoAnswer):
		return full
	default:
		return fmt.Errorf("%w: %w", full, err)
	}
}

// A spare is handed out for spareLife, and closed once its last calls have had as long again.
const spareLife = 5 * time.Second

var spares = struct {
	sync.Mutex
	of map[*redis.Client]*redis.Client
}{of: make(map[*redis.Client]*redis.Client)}

// Spare returns a client for one call that must not wait for rdb's pool. It runs rdb's
// hooks, but for those on dialling, and then sends on a few connections of its own.
func Spare(rdb *redis.Client, timeout time.Duration) *redis.Client {
	spares.Lock()
	defer spares.Unlock()
	if spares.of[rdb] != nil {
		return spares.of[rdb]
	}
	spare := rdb.WithTimeout(timeout)
	opts := OptionsLike(spare)
	opts.PoolSize, opts.MaxActiveConns, opts.MaxRetries = 4, 0, -1
	if !HasAddress(rdb) {
		opts.ConnMaxLifetime = time.Second // nobody tells it of a failover
	}
	own := redis.NewClient(opts)
	spare.AddHook(divert{own})
	spares.of[rdb] = spare
	time.AfterFunc(spareLife, func() {
		spares.Lock()
		defer spares.Unlock()
		delete(spares.of, rdb)
		time.AfterFunc(spareLife, func() { _ = own.Close() })
	})
	return spare
}

// divert is the innermost hook of a client, and gives its commands to another.
type divert struct{ to *redis.Client }

func (divert) DialHook(next redis.DialHook) redis.DialHook { return next }

func (d divert) ProcessHook(redis.ProcessHook) redis.ProcessHook { return d.to.Process }

func (d divert) ProcessPipelineHook(redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error { return SendAll(ctx, d.to, cmds) }
}

// SendAll sends cmds in one pipeline.
func SendAll[Cmd redis.Cmder](ctx context.Context, rdb *redis.Client, cmds []Cmd) error {
	pipe := rdb.Pipeline()
	for _, cmd := range cmds {
		_ = pipe.Process(ctx, cmd) // it only queues
	}
	_, err := pipe.Exec(ctx)
	return err
}

// OptionsLike returns rdb's options, for another client. The application chooses
// the version of go-redis, so the fields that 9.7 lacks are reached by name.
func OptionsLike(rdb *redis.Client) *redis.Options {
	opts := *rdb.Options()
	opts.MinIdleConns = 0
	fields := reflect.ValueOf(&opts).Elem()
	for _, name := range []string{"NodeAddress", "PushNotificationProcessor", "ClientSideCache", "ClientSideCacheConfig"} { // which belong to rdb
		if own := fields.FieldByName(name); own.IsValid() {
			own.SetZero()
		}
	}
	// Notices of maintenance are for the application's own clients to act on.
	if notices := fields.FieldByName("MaintNotificationsConfig"); notices.IsValid() {
		notices.Set(reflect.New(notices.Type().Elem()))
		notices.Elem().FieldByName("Mode").SetString("disabled")
	}
	return &opts
}
