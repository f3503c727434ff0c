package dlockredis

import (
	"errors"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/protocol"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/redlock"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/store"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/redistest"
)

// A panel is a rig on each server of a Redlock.
type panel []*rig

func newPanel(t *testing.T, n int) (p panel) {
	for range n {
		p = append(p, newRig(t))
	}
	return p
}

// backend returns a backend with a proxy of its own to each server.
func (p panel) backend(cfg Config) (*Redlock, []*testenv.Proxy) {
	var nodes []redis.UniversalClient
	var proxies []*testenv.Proxy
	for _, r := range p {
		proxy := r.proxy()
		nodes, proxies = append(nodes, redistest.Connect(r, &redis.Options{Addr: proxy.Addr})), append(proxies, proxy)
	}
	b, err := NewRedlock(nodes, &cfg)
	testenv.OK(p[0], err)
	return b, proxies
}

func (p panel) client(cfg Config, ttl time.Duration) (*dlock.Client, []*testenv.Proxy) {
	b, proxies := p.backend(cfg)
	return locktest.NewClient(p[0], b, dlock.Config{TTL: ttl}), proxies
}

func (p panel) mutex(cfg Config, ttl time.Duration) *dlock.Locker {
	client, _ := p.client(cfg, ttl)
	return client.Mutex("k")
}

// takeWithout returns a lease on "k" that one server knows nothing of.
func (p panel) takeWithout(absent int, mutex *dlock.Locker) *dlock.Lease {
	r := p[absent]
	r.do("set", "lock:k", "somebody else's")
	lease := locktest.Wait(r.Context(), mutex).Lease(r)
	r.awaitQuiet()
	r.do("del", "lock:k")
	return lease
}

func (p panel) awaitEmpty() {
	for _, r := range p {
		testenv.Await(r, "the server has no lock", func() bool { return len(r.rdb.Keys(r.Context(), "lock:*").Val()) == 0 })
	}
}

func TestRedlockTokensRiseWhicheverMajorityGrants(t *testing.T) {
	t.Parallel()
	p := newPanel(t, 3)
	mutex := p.mutex(Config{}, longTTL)
	p[0].do("set", protocol.CounterKey, time.Now().Add(time.Hour).UnixMicro()) // its clock is an hour ahead

	first := p.takeWithout(2, mutex)
	testenv.OK(t, first.Unlock())
	locktest.WantAfter(t, p.takeWithout(0, mutex), first)
}

func TestRedlockGrantsNothingUntilItsTokenIsWrittenBack(t *testing.T) {
	t.Parallel()
	p := newPanel(t, 3)
	client, proxies := p.client(Config{}, longTTL)
	p[0].do("set", protocol.CounterKey, time.Now().Add(time.Hour).UnixMicro())
	p[1].do("set", protocol.CounterKey, 1)
	p[2].server.Kill()
	arrive := make(chan struct{})
	sent := proxies[1].Once(requestFor(protocol.Fence), testenv.HoldUntil(arrive))
	waiter := locktest.Wait(t.Context(), client.Mutex("k"))
	testenv.Receive(t, sent)

	p[1].do("set", "lock:k", "the next holder's") // ours has expired there meanwhile
	close(arrive)
	time.Sleep(2 * store.MinWait)
	waiter.WantWaiting(t)
	p[1].do("del", "lock:k")
	waiter.Lease(t)
}

func TestOneEmptyRestartBreaksABareMajorityWithoutRestartGrace(t *testing.T) {
	t.Parallel()
	p := newPanel(t, 3)
	client, proxies := p.client(Config{}, longTTL)
	first := p.takeWithout(2, client.Mutex("k"))
	proxies[1].Cut() // or it would subscribe again, renew, and learn of its loss
	p[1].server.Restart(t)
	locktest.Take(t, p.mutex(Config{}, longTTL))
	testenv.OK(t, first.Err())
}

func TestEmptyRestartsGiveOneHolderOnARedlockWithRestartGrace(t *testing.T) {
	t.Parallel()
	const grace = 3 * time.Second
	p := newPanel(t, 3)
	client, proxies := p.client(Config{RestartGrace: grace}, grace)
	rival := p.mutex(Config{RestartGrace: grace}, grace)
	first := p.takeWithout(2, client.Mutex("k"))
	for _, proxy := range proxies {
		proxy.Cut() // or its next renewal would tell it
	}

	p[1].server.Restart(t)
	next := locktest.Wait(t.Context(), rival)
	p[0].server.Restart(t)
	locktest.WantAfter(t, next.Lease(t), first)
}

func TestRedlockReportsALostMajorityAndDoesNotRetakeIt(t *testing.T) {
	t.Parallel()
	p := newPanel(t, 3)
	lease := locktest.Take(t, p.mutex(Config{}, 3*shortTTL))
	for _, r := range p {
		testenv.Await(t, "every server has it", func() bool { return len(r.keys()) == 1 })
	}
	p[0].server.Restart(t)
	locktest.AwaitRenewal(t, lease)
	locktest.AwaitRenewal(t, lease)

	p[1].server.Restart(t)
	testenv.Receive(t, lease.Done())
	testenv.Is(t, lease.Unlock(), dlock.ErrLost, redlock.ErrNoMajority)
	p.awaitEmpty()
}

func TestRedlockFailsAtOnceOnAWrongPassword(t *testing.T) {
	t.Parallel()
	p := newPanel(t, 3)
	mutex := p.mutex(Config{}, longTTL)
	p[0].do("config", "set", "requirepass", "secret")
	p[1].do("config", "set", "requirepass", "secret")
	testenv.Is(t, locktest.Wait(t.Context(), mutex).Err(t), dlock.ErrUnavailable)
}

func TestServerListedTwiceIsRefused(t *testing.T) {
	t.Parallel()
	p := newPanel(t, 2)
	_, err := NewRedlock([]redis.UniversalClient{p[0].rdb, p[1].rdb, p[0].server.Client(t)}, nil)
	testenv.Is(t, err, dlock.ErrInvalid)
	testenv.Contains(t, err.Error(), "servers 1 and 3")

	b, proxies := panel{p[0], p[1], p[0]}.backend(Config{}) // under two addresses
	b.redlock.Members[2].MinWait = testenv.Patience         // it is held back below, and must not pass for silent
	client := locktest.NewClient(t, b, dlock.Config{TTL: longTTL})
	proxies[2].Once(func(*testenv.Chunk) bool { return true }, func(*testenv.Chunk) bool {
		testenv.Eventually(func() bool {
			return p[0].rdb.Exists(t.Context(), "lock:k").Val()+p[1].rdb.Exists(t.Context(), "lock:k").Val() == 2
		})
		return true
	})
	_, err = client.Mutex("k").Lock(t.Context())
	testenv.Is(t, err, dlock.ErrInvalid)
	testenv.Contains(t, err.Error(), "servers 1 and 3")
	p.awaitEmpty()
}

func TestServerListedTwiceHasOneVoteEvenWithoutInfo(t *testing.T) {
	t.Parallel()
	p := newPanel(t, 2)
	mutex := panel{p[0], p[1], p[0]}.mutex(Config{}, longTTL)
	p[0].do("acl", "setuser", "default", "-info")
	p[1].do("set", "lock:k", "somebody else's")
	locktest.WantBusy(t, mutex)
}

func TestNewRedlockRefusesWhatIsUnsafe(t *testing.T) {
	t.Parallel()
	p := newPanel(t, 2)
	_, err := NewRedlock([]redis.UniversalClient{p[0].rdb, p[1].rdb}, nil)
	testenv.Is(t, err, dlock.ErrInvalid)

	cluster := redis.NewClusterClient(&redis.ClusterOptions{})
	defer cluster.Close()
	_, err = NewRedlock([]redis.UniversalClient{p[0].rdb, p[1].rdb, cluster}, nil)
	testenv.Is(t, err, errors.ErrUnsupported)
}
