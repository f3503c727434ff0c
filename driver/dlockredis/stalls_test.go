package dlockredis

import (
	"bytes"
	"context"
	"errors"
	"net"
	"runtime"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/protocol"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/transport"
	"github.com/go-dlock/dlock/internal/parallel"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/redistest"
)

func TestWaiterEntersWithoutAnyMessage(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	client, proxy := r.proxied(shortTTL)
	proxy.Apply(func(c *testenv.Chunk) bool { return !isMessage(c) })
	holder := locktest.Take(t, r.client(longTTL).Mutex("k"))
	waiter := r.enqueue("k", client.Mutex("k"))
	r.awaitListening("k")
	later := r.enqueue("k", r.client(longTTL).Mutex("k"))

	testenv.OK(t, holder.Unlock())
	waiter.Lease(t) // before its grant expired, or the later one would hold
	later.WantWaiting(t)
}

func TestGrantThatOvertakesTheReplyIsNotMissed(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	client, proxy := r.proxied(longTTL)
	others := r.client(longTTL)
	locktest.Take(t, others.Mutex("other"))
	r.enqueue("other", client.Mutex("other"))
	r.awaitListening("other")

	holder := locktest.Take(t, others.Mutex("k"))
	overtaken, overtake := context.WithCancel(t.Context())
	defer overtake()
	proxy.Apply(func(c *testenv.Chunk) bool {
		switch {
		case isMessage(c):
			time.AfterFunc(20*time.Millisecond, overtake)
		case replyTo(protocol.Acquire)(c):
			c.Hold(overtaken.Done())
		}
		return true
	})
	waiter := r.enqueue("k", client.Mutex("k"))
	testenv.OK(t, holder.Unlock())
	waiter.Lease(t)
}

func TestGrantDuringABrokenSubscriptionIsNotMissed(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]testenv.Rule{"severed": testenv.Sever, "hung": testenv.HoldUntil(nil)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			client, proxy := r.proxied(longTTL)
			holder := locktest.Take(t, r.client(longTTL).Mutex("k"))
			waiter := r.enqueue("k", client.Mutex("k"))
			r.awaitListening("k")
			r.awaitQuiet()

			lost := proxy.Once(isMessage, fault)
			testenv.OK(t, holder.Unlock())
			testenv.Receive(t, lost)
			waiter.Lease(t)
		})
	}
}

func TestWaitersBehindALongHoldShareTheirCalls(t *testing.T) {
	t.Parallel()
	const ttl, waiters, terms = 3 * time.Second, 100, 2
	r := newRig(t)
	locktest.Take(t, r.client(longTTL).Mutex("k"))
	mutex := r.client(ttl).Mutex("k")
	for range waiters {
		r.enqueue("k", mutex)
	}
	r.awaitListening("k")

	before := r.scriptCalls()
	time.Sleep(terms * ttl)
	// Each waiter renews three times a term, so 600 calls if none were shared.
	if calls := r.scriptCalls() - before; calls > waiters*terms {
		t.Errorf("%d waiters made %d calls in %d TTLs", waiters, calls, terms)
	}
	testenv.Equal(t, "waiters", r.waiters("k"), waiters)
}

func TestLoneCycleIsTwoRequests(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	client, proxy := r.proxied(longTTL)
	mutex := client.Mutex("k")
	isEvictionCheck := func(c *testenv.Chunk) bool { return bytes.Contains(c.Data, []byte("maxmemory_policy")) }
	checked := proxy.Once(isEvictionCheck, forward)
	locktest.WantFree(t, mutex)
	testenv.Receive(t, checked)
	testenv.Await(t, "the client has subscribed", func() bool { return len(r.channels()) == 1 })
	r.awaitQuiet()

	var requests atomic.Int32
	proxy.Apply(func(c *testenv.Chunk) bool {
		if !c.IsReply && !bytes.Contains(c.Data, []byte("ping")) { // of the subscription, if the machine is slow
			requests.Add(1)
		}
		return true
	})
	for range 10 {
		testenv.OK(t, mutex.Do(t.Context(), func(context.Context) error { return nil }))
	}
	testenv.Equal(t, "requests in ten cycles", requests.Load(), 20)
}

func TestSlowNetworkStillGrantsAFreeLock(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	client, proxy := r.proxied(10 * time.Second)
	var tries atomic.Int32
	proxy.Apply(func(c *testenv.Chunk) bool {
		c.Delay(15 * time.Millisecond)
		if replyTo(protocol.Try)(c) && tries.Add(1) == 1 {
			c.Delay(300 * time.Millisecond)
		}
		return true
	})
	locktest.WantFree(t, client.Mutex("k"))
	testenv.Equal(t, "attempts", tries.Load(), 1)
}

func TestHungCallsHoldUpNoOtherLock(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	client, proxy := r.proxied(longTTL)
	for i := range transport.MaxCalls / 2 {
		sent := proxy.Once(requestFor(protocol.Acquire), testenv.HoldUntil(nil))
		locktest.Wait(t.Context(), client.Mutex(strconv.Itoa(i)))
		testenv.Receive(t, sent)
	}
	locktest.WantFree(t, client.Mutex("k", dlock.WithWaitTimeout(transport.CallTimeout*3/4))) // before those calls time out
}

func TestHungPollCostsNoWaiterItsPlace(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	holder := locktest.Take(t, r.client(longTTL).Mutex("k"))
	client, proxy := r.proxied(shortTTL)
	first, second := r.enqueue("k", client.Mutex("k")), r.enqueue("k", r.client(longTTL).Mutex("k"))
	testenv.Receive(t, proxy.Once(requestFor(protocol.Poll), testenv.HoldUntil(nil)))

	time.Sleep(transport.CallTimeout + shortTTL/2)
	testenv.OK(t, holder.Unlock())
	first.Lease(t)
	second.WantWaiting(t)
}

func TestWaiterSeesPastADeadPredecessor(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	front, frontProxy := r.proxied(shortTTL)
	middle, middleProxy := r.proxied(shortTTL)
	patient := r.client(longTTL).Mutex("k")
	locktest.Take(t, front.Mutex("k"))
	r.enqueue("k", front.Mutex("k"))
	r.enqueue("k", middle.Mutex("k"))
	quitter, survivor := r.enqueue("k", patient), r.enqueue("k", patient)
	r.awaitListening("k")

	middleProxy.Apply(testenv.Sever)
	time.Sleep(shortTTL)
	quitter.Cancel()
	frontProxy.Apply(testenv.Sever)
	survivor.Lease(t)
}

func TestEachDeadHoldersPermitFindsAWaiter(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	first, firstProxy := r.proxied(shortTTL)
	second, secondProxy := r.proxied(shortTTL)
	locktest.Take(t, first.Semaphore("k", 2))
	locktest.Take(t, second.Semaphore("k", 2))
	permits := r.client(longTTL).Semaphore("k", 2)
	head, next := r.enqueue("k", permits), r.enqueue("k", permits)

	firstProxy.Apply(testenv.Sever)
	head.Lease(t)
	secondProxy.Apply(testenv.Sever)
	next.Lease(t)
}

func TestDeadHolderAndWaitersDropOutTogether(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	// Among this many others, Redis would be slow to notice the expiry by itself.
	r.do("eval", "for i = 1, 50000 do redis.call('SET', 'other:' .. i, 1, 'EX', 3600) end return 0", 0)
	dying, proxy := r.proxied(shortTTL)
	locktest.Take(t, dying.Mutex("k"))
	for range 50 { // a TTL for each would outlast the test's patience
		r.enqueue("k", dying.Mutex("k"))
	}
	survivor := r.enqueue("k", r.client(longTTL).Mutex("k"))

	proxy.Apply(testenv.Sever)
	survivor.Lease(t)
}

// A claimCounter tells a test that its calls have reached the backend.
type claimCounter struct {
	*Backend
	claims atomic.Int32
}

func (c *claimCounter) Claim(req driver.Request) (driver.Claim, error) {
	c.claims.Add(1)
	return c.Backend.Claim(req)
}

// Not parallel: it counts goroutines.
func TestSilentServerHoldsUpNoCaller(t *testing.T) {
	r := newRig(t)
	proxy := r.proxy()
	b := &claimCounter{Backend: r.backend(redistest.Connect(t, &redis.Options{Addr: proxy.Addr}), Config{})}
	client := locktest.NewClient(t, b, dlock.Config{TTL: longTTL})
	// A timer could end a call before it had asked the store anything, and its error would then name no outage.
	ctx, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	goroutines := runtime.NumGoroutine()
	heal := proxy.Cut()

	var callers parallel.Group
	for i := range 1000 {
		callers.Go(func() {
			_, err := client.Mutex(strconv.Itoa(i)).Lock(ctx)
			if !errors.Is(err, dlock.ErrUnavailable) || !errors.Is(err, context.Canceled) || errors.Is(err, dlock.ErrBusy) {
				t.Errorf("got %v", err)
			}
		})
	}
	testenv.Await(t, "all have asked", func() bool { return b.claims.Load() == 1000 })
	start := time.Now()
	giveUp()
	callers.Wait()
	if time.Since(start) >= transport.CallTimeout {
		t.Error("the callers waited for their calls to time out")
	}

	heal()
	// The proxy has two goroutines for each pooled connection.
	testenv.Await(t, "the goroutines have ended", func() bool { return runtime.NumGoroutine() <= goroutines+3*transport.MaxCalls })
	testenv.OK(t, client.Shutdown(t.Context()))
	testenv.Equal(t, "locks left", len(r.rdb.Keys(t.Context(), "lock:*").Val()), 0)
}

func TestDroppedConnectionsFailNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	rdb := redistest.Connect(t, &redis.Options{Addr: r.server.Addr, MaxRetries: -1, PoolSize: 30,
		Dialer: func(ctx context.Context, network, addr string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, network, addr)
			return struct{ net.Conn }{conn}, err // as under TLS, go-redis cannot check it for life
		}})
	dropAll := func() {
		var traffic parallel.Group
		for range 20 {
			traffic.Go(func() { rdb.Do(t.Context(), "blpop", "nothing", 0.1) })
		}
		traffic.Wait()
		r.do("client", "kill", "type", "normal")
	}
	mutex := r.clientOn(rdb, Config{}, shortTTL).Mutex("k")

	dropAll()
	lease := locktest.Take(t, mutex)
	dropAll()
	time.Sleep(shortTTL)
	dropAll()
	testenv.OK(t, lease.Unlock())
}

func TestOutageIsNeverBusy(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	client := r.client(longTTL)
	locktest.Take(t, client.Mutex("k"))
	queued := r.enqueue("k", r.client(shortTTL).Mutex("k", dlock.WithWaitTimeout(3*shortTTL)))
	r.server.Kill()

	_, err := client.Mutex("k").TryLock(t.Context())
	testenv.Is(t, err, dlock.ErrUnavailable)
	testenv.IsNot(t, err, dlock.ErrBusy)
	testenv.Contains(t, err.Error(), r.server.Addr)

	testenv.Is(t, queued.Err(t), dlock.ErrUnavailable, context.DeadlineExceeded)
	testenv.IsNot(t, queued.Err(t), dlock.ErrBusy)

	patient := locktest.Wait(t.Context(), client.Mutex("other"))
	r.server.Restart(t)
	patient.Lease(t)
}
