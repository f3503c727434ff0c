package redisstore

import (
	"context"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"
)

// entryTTL bounds how long an entry that a failover has brought back can be served.
const entryTTL = time.Hour

// A Cache is a shop.Cache that instances share. An entry is a hash of the
// highest token that it has seen and, unless it has been dropped, its value.
type Cache struct {
	rdb    redis.UniversalClient
	prefix string
}

// NewCache returns the cache of the shop with that id.
func NewCache(rdb redis.UniversalClient, shopID string) *Cache {
	return &Cache{rdb, keyPrefix + shopID + ":cache:"}
}

// Get returns the value of an entry, or "".
func (c *Cache) Get(ctx context.Context, name string) (string, error) {
	value, err := call(ctx, c.rdb, func(ctx context.Context) (string, error) { return c.rdb.HGet(ctx, c.prefix+name, "value").Result() })
	if errors.Is(err, redis.Nil) {
		return "", nil
	}
	return value, err
}

var putEntry = redis.NewScript(`
local token, value, ttl = ARGV[1], ARGV[2], ARGV[3]
if value == '' then redis.call('HDEL', KEYS[1], 'value') end
if tonumber(token) >= (tonumber(redis.call('HGET', KEYS[1], 'token')) or 0) then
  redis.call('HSET', KEYS[1], 'token', token, 'value', value)
  redis.call('PEXPIRE', KEYS[1], ttl)
end
return 0`)

// Put stores a value, unless the entry has seen a higher token. "" drops it in any case.
func (c *Cache) Put(ctx context.Context, name, value string, token int64) error {
	_, err := run(ctx, c.rdb, putEntry, []string{c.prefix + name}, token, value, entryTTL.Milliseconds())
	return err
}
