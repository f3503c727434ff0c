package dlockzk

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/zktest"
)

const (
	// shortTTL is for tests that wait for expiry. A lease gets two thirds of it.
	shortTTL = 3 * time.Second

	// longTTL outlasts testenv.Patience.
	longTTL = 10 * time.Minute
)

// A rig is a root of one test's own, on servers that tests may share.
type rig struct {
	*testing.T
	addrs []string
	root  string
	view  *zk.Conn
	log   testenv.Transcript // of all its clients
}

func startRig(t *testing.T) (*rig, *zktest.Server) {
	server := zktest.Start(t)
	return newRig(t, server.Addr), server
}

func newRig(t *testing.T, addrs ...string) *rig {
	view, _, err := zk.Connect(addrs, time.Minute, zk.WithLogger(log.New(io.Discard, "", 0)))
	testenv.OK(t, err)
	t.Cleanup(view.Close)
	return &rig{T: t, addrs: addrs, root: "/tests/" + rand.Text(), view: view}
}

func (r *rig) backend(cfg Config, addrs ...string) *Backend {
	cfg.Root, cfg.SessionTimeout = r.root, time.Minute
	b, err := New(addrs, &cfg)
	testenv.OK(r, err)
	return b
}

func (r *rig) clientOf(ttl time.Duration, addrs ...string) *dlock.Client {
	return locktest.NewClient(r, r.backend(Config{}, addrs...), dlock.Config{TTL: ttl, Logger: r.log.Logger()})
}

func (r *rig) client(ttl time.Duration) *dlock.Client { return r.clientOf(ttl, r.addrs...) }

func (r *rig) proxied(ttl time.Duration) (*dlock.Client, *testenv.Proxy) {
	proxy := testenv.NewProxy(r, r.addrs[0])
	return r.clientOf(ttl, proxy.Addr), proxy
}

func (r *rig) children(path string) (names []string) {
	testenv.Await(r, "the server answers", func() bool {
		var err error
		names, _, err = r.view.Children(path)
		return err == nil || errors.Is(err, zk.ErrNoNode)
	})
	return names
}

// claims returns the names in key's queue, in order.
func (r *rig) claims(key string) []string {
	return slices.SortedFunc(slices.Values(r.children(r.root+"/"+escape(key))), func(a, b string) int {
		return parseEntry(a).sequence - parseEntry(b).sequence
	})
}

func (r *rig) awaitClaims(key string, n int) {
	r.Helper()
	testenv.Await(r, fmt.Sprintf("%q has %d claims", key, n), func() bool { return len(r.claims(key)) == n })
}

// enqueue returns once a call to locker waits behind the claims on key.
func (r *rig) enqueue(key string, locker *dlock.Locker) *locktest.Waiter {
	r.Helper()
	ahead := len(r.claims(key))
	w := locktest.Wait(r.Context(), locker)
	r.awaitClaims(key, ahead+1)
	return w
}

// Codes of requests.
const (
	opCreate          = 1
	opDelete          = 2
	opGetData         = 4
	opSync            = 9
	opMulti           = 14
	opCreateContainer = 19
)

// frames returns the messages in c, each without its length. Small ones come whole.
func frames(c *testenv.Chunk) (messages [][]byte) {
	for data := c.Data; len(data) >= 12; {
		end := min(4+int(binary.BigEndian.Uint32(data)), len(data))
		messages, data = append(messages, data[4:end]), data[end:]
	}
	return messages
}

// find returns the id of a request of the given kind about a lock, or 0.
func find(c *testenv.Chunk, op uint32) (id uint32) {
	for _, m := range frames(c) {
		if !c.IsReply && bytes.Contains(m, []byte("/tests/")) && binary.BigEndian.Uint32(m[4:]) == op {
			return binary.BigEndian.Uint32(m)
		}
	}
	return 0
}

func requestFor(op uint32) func(*testenv.Chunk) bool {
	return func(c *testenv.Chunk) bool { return find(c, op) != 0 }
}

func replyTo(op uint32) func(*testenv.Chunk) bool {
	var asked atomic.Uint32
	return func(c *testenv.Chunk) bool {
		asked.CompareAndSwap(0, find(c, op))
		return c.IsReply && asked.Load() != 0 && slices.ContainsFunc(frames(c), func(m []byte) bool { return binary.BigEndian.Uint32(m) == asked.Load() })
	}
}
