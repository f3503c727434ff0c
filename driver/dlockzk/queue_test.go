package dlockzk

import (
	"bytes"
	"maps"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
)

func TestLostCreateReplyMakesOneClaim(t *testing.T) {
	t.Parallel()
	r, _ := startRig(t)
	client, proxy := r.proxied(longTTL)
	holder := locktest.Take(t, r.client(longTTL).Mutex("k")) // so the first create succeeds

	dropped := proxy.Once(replyTo(opCreate), testenv.Sever)
	waiter := locktest.Wait(t.Context(), client.Mutex("k"))
	testenv.Receive(t, dropped)
	testenv.OK(t, holder.Unlock())
	lease := waiter.Lease(t)
	testenv.Equal(t, "claims", len(r.claims("k")), 1)
	testenv.OK(t, lease.Unlock())
	testenv.Equal(t, "claims", len(r.claims("k")), 0)
}

func TestCallThatGivesUpAfterALostCreateReplyLeavesNoOrphan(t *testing.T) {
	t.Parallel()
	r, _ := startRig(t)
	client, proxy := r.proxied(longTTL)
	locktest.Take(t, r.client(longTTL).Mutex("k"))

	gaveUp := make(chan struct{})
	created := proxy.Once(replyTo(opCreate), func(c *testenv.Chunk) bool {
		c.Hold(gaveUp)
		return testenv.Sever(c)
	})
	waiter := locktest.Wait(t.Context(), client.Mutex("k"))
	testenv.Receive(t, created)
	waiter.Cancel()
	testenv.Is(t, waiter.Err(t), dlock.ErrUnavailable)
	r.awaitClaims("k", 2)

	proxy.Once(requestFor(opSync), testenv.Sever) // the search for it fails once too
	close(gaveUp)
	r.awaitClaims("k", 1)
}

func TestLostReplyToAKeysFirstClaimMakesOneClaim(t *testing.T) {
	t.Parallel()
	r, _ := startRig(t)
	locktest.WantFree(t, r.client(longTTL).Mutex("other")) // so the root exists
	client, proxy := r.proxied(longTTL)

	dropped := proxy.Once(replyTo(opMulti), testenv.Sever)
	waiter := locktest.Wait(t.Context(), client.Mutex("k"))
	testenv.Receive(t, dropped)
	waiter.Lease(t)
	testenv.Equal(t, "claims", len(r.claims("k")), 1)
}

func TestClientThatDiesAfterItsFirstWriteLeavesNothing(t *testing.T) {
	t.Parallel()
	r, _ := startRig(t)
	locktest.WantFree(t, r.client(longTTL).Mutex("other")) // so the root exists
	_, _, created, err := r.view.ExistsW(r.root + "/k")
	testenv.OK(t, err)

	client, proxy := r.proxied(shortTTL)
	var dead atomic.Bool
	proxy.Apply(func(c *testenv.Chunk) bool {
		if dead.Load() {
			return testenv.Sever(c)
		}
		dead.CompareAndSwap(false, requestFor(opMulti)(c) || requestFor(opCreateContainer)(c))
		return true
	})
	locktest.Wait(t.Context(), client.Mutex("k"))
	testenv.Receive(t, created)
	testenv.Await(t, "the lock's node is swept", func() bool { return len(r.children(r.root)) == 0 })
}

func TestLostDeleteReplyIsNoLoss(t *testing.T) {
	t.Parallel()
	r, _ := startRig(t)
	client, proxy := r.proxied(longTTL)
	lease := locktest.Take(t, client.Mutex("k"))
	next := r.enqueue("k", r.client(longTTL).Mutex("k"))

	dropped := proxy.Once(replyTo(opDelete), testenv.Sever)
	testenv.IsNot(t, lease.Unlock(), dlock.ErrLost)
	testenv.Receive(t, dropped)
	testenv.OK(t, client.Shutdown(t.Context()))
	testenv.Equal(t, "the log", r.log.String(), "")
	testenv.OK(t, next.Lease(t).Unlock())
}

func TestWaitersWatchOnlyWhatCanUnblockThem(t *testing.T) {
	t.Parallel()
	r, server := startRig(t)
	fresh := func() *dlock.Client { return r.client(longTTL) }
	locktest.Take(t, fresh().Mutex("k"))
	r.enqueue("k", fresh().RWMutex("k").Reader())
	r.enqueue("k", fresh().RWMutex("k").Reader())
	r.enqueue("k", fresh().Mutex("k"))
	r.enqueue("k", fresh().Mutex("k"))
	for range 4 {
		r.enqueue("pool", fresh().Semaphore("pool", 2))
	}

	k, pool := r.claims("k"), r.claims("pool")
	want := map[string]int{k[0]: 3, k[2]: 1, k[3]: 1, pool[0]: 2, pool[1]: 3, pool[2]: 1} // holders watch their own
	testenv.Await(t, "each node has its watchers", func() bool {
		watchers := make(map[string]int)
		for _, found := range regexp.MustCompile(`([^/\n]+)\n((?:\t0x\w+\n)+)`).FindAllStringSubmatch(server.Ask("wchp"), -1) {
			watchers[found[1]] = strings.Count(found[2], "0x")
		}
		return maps.Equal(watchers, want)
	})
}

// Not parallel: it changes renumberAt.
func TestQueueDrainsAndStartsAgainBeforeItsNumbersRunOut(t *testing.T) {
	defer func(at uint32) { renumberAt = at }(renumberAt)
	renumberAt = 2
	r, _ := startRig(t)
	mutex := r.client(longTTL).Mutex("k")
	first := locktest.Take(t, mutex)
	second := r.enqueue("k", mutex)
	locktest.WantBusy(t, mutex)
	third := locktest.Wait(t.Context(), mutex)

	testenv.OK(t, first.Unlock())
	second.Lease(t)
	third.WantWaiting(t)
	testenv.OK(t, second.Lease(t).Unlock())
	locktest.WantAfter(t, third.Lease(t), second.Lease(t))
	testenv.Equal(t, "its number", parseEntry(r.claims("k")[0]).sequence, 0)
}

// Releases run side by side, so a change here needs a new format version.
func TestStoredFormat(t *testing.T) {
	t.Parallel()
	r, _ := startRig(t)
	client := locktest.NewClient(t, r.backend(Config{}, r.addrs...), dlock.Config{Identity: "web-1", TTL: longTTL})
	lease := locktest.Take(t, client.Semaphore("a/b:🔒", 3, dlock.WithLabels(map[string]string{"job": "sync"})))

	parent := r.root + "/a%2Fb:%F0%9F%94%92"
	name := r.children(parent)[0]
	testenv.Equal(t, name+" is well formed", regexp.MustCompile(`^dlock1-[A-Z2-7]{26}-c-3-0000000000$`).MatchString(name), true)
	data, stat, err := r.view.Get(parent + "/" + name)
	testenv.OK(t, err)
	testenv.Equal(t, "its data", string(data), `{"identity":"web-1","labels":{"job":"sync"},"ttl_ms":600000}`)
	testenv.Equal(t, "its token", lease.Token(), stat.Czxid)
}

func TestUnknownNodeIsAHolderToWaitFor(t *testing.T) {
	t.Parallel()
	r, _ := startRig(t)
	reader := r.client(longTTL).RWMutex("k").Reader()
	locktest.Take(t, reader)
	foreign, err := r.view.Create(r.root+"/k/dlock2-", nil, zk.FlagEphemeralSequential, zk.WorldACL(zk.PermAll))
	testenv.OK(t, err)

	locktest.WantBusy(t, reader)
	testenv.OK(t, r.view.Delete(foreign, -1))
	locktest.WantFree(t, reader)
}

func TestOutageIsNeverBusy(t *testing.T) {
	t.Parallel()
	r, server := startRig(t)
	client := r.client(longTTL)
	locktest.Take(t, client.Mutex("k"))
	queued := r.enqueue("k", client.Mutex("k", dlock.WithWaitTimeout(shortTTL)))
	server.Kill()

	_, err := client.Mutex("k").TryLock(t.Context())
	for _, err := range []error{err, queued.Err(t)} {
		testenv.Is(t, err, dlock.ErrUnavailable)
		testenv.IsNot(t, err, dlock.ErrBusy)
	}
	testenv.Contains(t, err.Error(), server.Addr)
}

func TestRefusedCallMakesNoNode(t *testing.T) {
	t.Parallel()
	r, _ := startRig(t)
	client := r.client(longTTL)
	locktest.Take(t, client.Semaphore("k", 1))
	locktest.WantBusy(t, client.Semaphore("k", 1))
	testenv.Is(t, locktest.Wait(t.Context(), client.Semaphore("k", 2)).Err(t), dlock.ErrConflict)

	_, stat, err := r.view.Get(r.root + "/k")
	testenv.OK(t, err)
	testenv.Equal(t, "changes to the queue", stat.Cversion, 1)
}

func TestCrowdOfWaitersSharesItsListings(t *testing.T) {
	t.Parallel()
	const waiting = 500
	r, _ := startRig(t)
	client, proxy := r.proxied(longTTL)
	locktest.Take(t, client.Mutex("k"))
	var listings atomic.Int32
	proxy.Apply(func(c *testenv.Chunk) bool {
		listings.Add(int32(bytes.Count(c.Data, []byte(r.root+"/k\x00"))))
		return true
	})
	for range waiting {
		locktest.Wait(t.Context(), client.Mutex("k"))
	}
	r.awaitClaims("k", 1+waiting)
	if n := listings.Load(); n == 0 || n >= waiting {
		t.Errorf("%d waiters made %d listings", waiting, n)
	}
}

func TestWaiterThatHearsNoMoreAfterItsWakingIsUnavailable(t *testing.T) {
	t.Parallel()
	r, _ := startRig(t)
	client, proxy := r.proxied(longTTL)
	holder := locktest.Take(t, r.client(longTTL).Mutex("k"))
	waiter := r.enqueue("k", client.Mutex("k"))
	own := r.claims("k")[1]
	asked := proxy.Once(func(c *testenv.Chunk) bool { return requestFor(opGetData)(c) && bytes.Contains(c.Data, []byte(own)) }, testenv.HoldUntil(nil))
	testenv.OK(t, holder.Unlock())
	testenv.Receive(t, asked)

	time.Sleep(overdueAfter)
	waiter.Cancel()
	testenv.Is(t, waiter.Err(t), dlock.ErrUnavailable)
}

func TestCrowdsRequestsDoNotAllGoBeforeAnotherKeys(t *testing.T) {
	t.Parallel()
	r, server := startRig(t)
	backend := r.backend(Config{}, server.Addr)
	locktest.NewClient(t, backend, dlock.Config{}) // which closes it
	s, err := backend.sessionFor(longTTL)
	testenv.OK(t, err)
	start := func(path string, request func()) {
		go func() { _ = s.call(path, func(*zk.Conn) error { request(); return nil }) }()
	}
	answers := make(chan struct{})
	defer close(answers)
	for range maxQueued {
		start("/crowded", func() { <-answers })
	}
	testenv.Await(t, "the crowd has every call", func() bool { return len(s.calls) == maxCalls })

	var sent atomic.Bool
	start("/other", func() { sent.Store(true) })
	answered := 0
	testenv.Await(t, "the other key's request is sent", func() bool {
		answers <- struct{}{}
		answered++
		if answered > maxQueued/2 {
			t.Fatalf("it is still behind the crowd, after %d answers", answered)
		}
		return sent.Load()
	})
}
