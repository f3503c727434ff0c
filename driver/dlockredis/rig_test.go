package dlockredis

import (
	"bytes"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/protocol"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/store"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/redistest"
)

const (
	// shortTTL is for tests that wait for expiry. It leaves a busy machine time to renew.
	shortTTL = time.Second

	// longTTL outlasts testenv.Patience even between renewals, so a test that
	// uses it cannot pass by way of expiry or polling.
	longTTL = 10 * time.Minute
)

type silence struct{}

func (silence) Printf(context.Context, string, ...any) {}

func init() { redis.SetLogger(silence{}) } // go-redis reports every fault that the tests cause

// A rig is a Redis server of one test's own.
type rig struct {
	*testing.T
	server *redistest.Server
	rdb    *redis.Client
	log    testenv.Transcript // of all its clients
}

func newRig(t *testing.T, serverArgs ...string) *rig {
	t.Helper()
	return rigOn(t, redistest.Start(t, serverArgs...))
}

func rigOn(t *testing.T, server *redistest.Server) *rig {
	return &rig{T: t, server: server, rdb: server.Client(t)}
}

func (r *rig) backend(rdb redis.UniversalClient, cfg Config) *Backend {
	b, err := New(rdb, &cfg)
	testenv.OK(r, err)
	return b
}

func (r *rig) clientOn(rdb redis.UniversalClient, cfg Config, ttl time.Duration) *dlock.Client {
	return locktest.NewClient(r, r.backend(rdb, cfg), dlock.Config{TTL: ttl, Logger: r.log.Logger()})
}

func (r *rig) clientWith(ttl time.Duration, opts *redis.Options) *dlock.Client {
	return r.clientOn(redistest.Connect(r, opts), Config{}, ttl)
}

func (r *rig) client(ttl time.Duration) *dlock.Client {
	return r.clientWith(ttl, &redis.Options{Addr: r.server.Addr})
}

// proxy loads the script too, so that each operation is one request.
func (r *rig) proxy() *testenv.Proxy {
	for form := range 4 {
		testenv.OK(r, r.rdb.ScriptLoad(r.Context(), protocol.Dialect{}.Script(form&1 > 0, form&2 > 0).Source).Err())
	}
	return testenv.NewProxy(r, r.server.Addr)
}

// proxied returns a client behind a proxy of its own.
func (r *rig) proxied(ttl time.Duration) (*dlock.Client, *testenv.Proxy) {
	proxy := r.proxy()
	return r.clientWith(ttl, &redis.Options{Addr: proxy.Addr}), proxy
}

func (r *rig) waiters(key string) int {
	n, err := r.rdb.ZCount(context.Background(), queueOf("lock:"+key), "(0", "+inf").Result()
	testenv.OK(r, err)
	return int(n)
}

func (r *rig) awaitWaiters(key string, n int) {
	r.Helper()
	testenv.Await(r, fmt.Sprintf("%d wait for %q", n, key), func() bool { return r.waiters(key) == n })
}

// enqueue returns once a call to locker waits behind those already queued for key.
func (r *rig) enqueue(key string, locker *dlock.Locker) *locktest.Waiter {
	r.Helper()
	ahead := r.waiters(key)
	w := locktest.Wait(r.Context(), locker)
	r.awaitWaiters(key, ahead+1)
	return w
}

// awaitListening returns once there are waiters for key, and their clients have subscribed.
func (r *rig) awaitListening(key string) {
	r.Helper()
	testenv.Await(r, fmt.Sprintf("the waiters for %q listen", key), func() bool {
		waiters := r.rdb.ZRangeArgs(r.Context(), redis.ZRangeArgs{Key: queueOf("lock:" + key), Start: "(0", Stop: "+inf", ByScore: true}).Val()
		channels := r.channels()
		return len(waiters) > 0 && !slices.ContainsFunc(waiters, func(waiter string) bool {
			return !slices.Contains(channels, protocol.ChannelPrefix+protocol.Record(waiter).ID()[:protocol.IDLength/2])
		})
	})
}

func (r *rig) channels() []string {
	return r.rdb.PubSubChannels(r.Context(), protocol.ChannelPrefix+"*").Val()
}

// keys returns all of the server's keys but the token counter.
func (r *rig) keys() []string {
	keys, err := r.rdb.Keys(context.Background(), "*").Result()
	testenv.OK(r, err)
	return slices.DeleteFunc(keys, func(key string) bool { return key == protocol.CounterKey })
}

var scriptCallsInInfo = regexp.MustCompile(`cmdstat_evalsha:calls=(\d+)`)

func (r *rig) scriptCalls() int {
	stats, err := r.rdb.Info(r.Context(), "commandstats").Result()
	testenv.OK(r, err)
	calls, _ := strconv.Atoi(scriptCallsInInfo.FindStringSubmatch(stats + "cmdstat_evalsha:calls=0")[1])
	return calls
}

// awaitQuiet returns once no client polls, so that only a message can wake a waiter.
func (r *rig) awaitQuiet() {
	r.Helper()
	testenv.Await(r, "the clients are quiet", func() bool {
		calls := r.scriptCalls()
		time.Sleep(4 * store.PollEvery)
		return r.scriptCalls() == calls
	})
}

func (r *rig) do(args ...any) {
	r.Helper()
	testenv.OK(r, r.rdb.Do(r.Context(), args...).Err())
}

func queueOf(key string) string { return protocol.KeysOf(key).Queue }

var verbsInRequest = regexp.MustCompile(`\r\n([a-zA-Z]+)\r\n\$\d+\r\n` + protocol.RecordVersion)

// carries reports whether c is a script call with one of verbs, or the reply to one.
func carries(c *testenv.Chunk, verbs ...protocol.Verb) bool {
	found := verbsInRequest.FindSubmatch(c.Request)
	return found != nil && slices.ContainsFunc(verbs, func(v protocol.Verb) bool { return bytes.IndexByte(bytes.ToLower(found[1]), byte(v)) >= 0 })
}

func requestFor(verbs ...protocol.Verb) func(*testenv.Chunk) bool {
	return func(c *testenv.Chunk) bool { return !c.IsReply && carries(c, verbs...) }
}

func replyTo(verbs ...protocol.Verb) func(*testenv.Chunk) bool {
	return func(c *testenv.Chunk) bool { return c.IsReply && carries(c, verbs...) }
}

var message = regexp.MustCompile(`\r\nmessage\r\n.*\n.*\n\$[1-9]`)

// isMessage leaves out the empty one with which a client tests its subscription.
func isMessage(c *testenv.Chunk) bool {
	return c.IsReply && message.Match(c.Data)
}

// forward is the rule that disturbs nothing.
func forward(*testenv.Chunk) bool { return true }
