package dlockredis

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/protocol"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/redistest"
)

// crowd is many times what one script takes on.
const crowd = 1300

// loadedTTL is for a client that has more to do than shortTTL leaves time for on a busy machine.
const loadedTTL = 3 * shortTTL

// plant has a crowd of readers ask for "k". No client renews them, or hears their messages.
func (r *rig) plant() (records []protocol.Record) {
	for range crowd / 100 {
		requests := make([]protocol.Request, 100)
		for i := range requests {
			requests[i] = protocol.Request{Verb: protocol.Acquire, Record: protocol.NewRecorder().NewRecord(&driver.Request{Mode: driver.Shared, TTL: longTTL}, nil)}
			records = append(records, requests[i].Record)
		}
		r.perform(requests...)
		time.Sleep(time.Millisecond)
	}
	return records
}

func TestWaitersPollsHoldUpNoRenewal(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	client, proxy := r.proxied(loadedTTL)
	lease := locktest.Take(t, client.Mutex("k"))
	for range 200 {
		locktest.Wait(t.Context(), client.Mutex("k"))
	}
	r.awaitWaiters("k", 200)
	proxy.Apply(func(c *testenv.Chunk) bool {
		if requestFor(protocol.Poll)(c) {
			c.Hold(nil)
		}
		return true
	})
	for range 5 {
		locktest.AwaitRenewal(t, lease)
	}
	testenv.OK(t, lease.Err())
	proxy.Apply(nil)
}

// Not parallel: its waiters would starve other tests.
func TestReadersEnterInSteps(t *testing.T) {
	r := newRig(t)
	writer := locktest.Take(t, r.client(longTTL).Mutex("k"))
	r.plant()
	testenv.OK(t, writer.Unlock())
	testenv.Equal(t, "left waiting by the release", r.waiters("k"), crowd-100)

	// Whoever asks next carries on, however long its TTL, and so do those that are told to.
	testenv.OK(t, locktest.Wait(t.Context(), r.client(longTTL).RWMutex("k").Reader()).Lease(t).Unlock())
	writer = locktest.Take(t, r.client(longTTL).Mutex("live"))
	reader := r.client(longTTL).RWMutex("live").Reader()
	var waiters []*locktest.Waiter
	for range crowd {
		waiters = append(waiters, locktest.Wait(t.Context(), reader))
	}
	r.awaitWaiters("live", crowd)
	r.awaitListening("live")
	r.awaitQuiet()
	testenv.OK(t, writer.Unlock())
	for _, w := range waiters {
		w.Lease(t)
	}
}

func TestDeadCrowdIsDroppedInStepsAndMakesNoLockBusy(t *testing.T) {
	t.Parallel()
	for _, deadHolders := range []bool{false, true} {
		r, step := newClockRig(t)
		client := r.client(day)
		first := client.RWMutex("k").Writer()
		if deadHolders {
			first = client.RWMutex("k").Reader()
		}
		lease := locktest.Take(t, first)
		r.plant()
		key := "lock:k"
		if !deadHolders {
			key = queueOf(key)
			r.do("pexpire", key, day.Milliseconds())
		}
		step(time.Hour)
		testenv.OK(t, lease.Unlock())
		if !deadHolders { // or the last live holder has taken the key with it
			testenv.Equal(t, "most are left after one script", r.rdb.ZCard(t.Context(), key).Val() > crowd, true)
		}
		locktest.WantFree(t, client.Mutex("k"))
	}
}

func TestCrowdIsInspectedInPages(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	client := r.client(longTTL)
	holders := r.plant()
	ticket := locktest.TakeTicket(t, client.RWMutex("k").Reader())
	r.enqueue("k", client.Mutex("k"))
	waiters := r.plant()
	first := r.perform(protocol.Request{Verb: protocol.Inspect, Record: protocol.RecordVersion}, protocol.Request{Verb: protocol.Inspect, Record: protocol.RecordVersion})
	testenv.Equal(t, "one script's share", fmt.Sprint(len(first[0].Page.Holders), len(first[0].Page.Waiters), first[1].Outcome), fmt.Sprint(500, 500, protocol.Again))

	lock := locktest.Inspect(t, client, "k")
	testenv.Equal(t, "the claims", fmt.Sprint(len(lock.Holders), len(lock.Waiters)), fmt.Sprint(crowd+1, crowd+1))
	for i := range crowd {
		testenv.Equal(t, "the claims in place "+strconv.Itoa(i), lock.Holders[i].ID+lock.Waiters[i+1].ID, holders[i].ID()+waiters[i].ID())
	}
	testenv.OK(t, client.Extend(t.Context(), ticket))
	testenv.OK(t, client.Revoke(t.Context(), "k", lock.Holders[crowd].ID))
	testenv.Is(t, client.Extend(t.Context(), ticket), dlock.ErrRevoked)
}

func TestLaterPagesAddNoHolderToAMutex(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	locktest.Take(t, r.client(longTTL).Mutex("k"))
	r.plant()
	first := r.perform(protocol.Request{Verb: protocol.Inspect, Record: protocol.RecordVersion})[0]
	second := r.perform(protocol.Request{Verb: protocol.Inspect, Record: protocol.RecordVersion + first.Cursor})[0]
	testenv.Equal(t, "holders on each page", fmt.Sprint(len(first.Page.Holders), len(second.Page.Holders)), "1 0")
}

// fillPool has the application's blocking commands take every connection, for the length of the test.
func (r *rig) fillPool(rdb *redis.Client) {
	for range rdb.Options().PoolSize {
		go rdb.WithTimeout(time.Hour).Do(context.Background(), "blpop", "nothing", 0)
	}
	testenv.Await(r, "the pool is full", func() bool {
		return r.rdb.InfoMap(r.Context(), "clients").Item("Clients", "blocked_clients") == strconv.Itoa(rdb.Options().PoolSize)
	})
}

func TestRenewalDoesNotWaitForAFullPool(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	rdb := redistest.Connect(t, &redis.Options{Addr: r.server.Addr, PoolSize: 3})
	rdb.AddHook(redistest.Hook{Alone: prefixKeys(1000), InPipeline: prefixKeys(1000)})
	client := r.clientOn(rdb, Config{}, loadedTTL)
	lease := locktest.Take(t, client.Mutex("k"))
	var others []*dlock.Lease // whose replies call for a check of the server, since the pool has dialled
	for i := range 40 {
		others = append(others, locktest.Take(t, client.Mutex(fmt.Sprint("other", i))))
		others = append(others, locktest.Resume(t, client, locktest.TakeTicket(t, client.Mutex(fmt.Sprint("ticket", i), dlock.WithTTL(longTTL)))))
	}
	r.fillPool(rdb)
	r.do("del", "app:lock:other0")
	for range 4 {
		locktest.AwaitRenewal(t, lease)
	}
	for _, kept := range append(others[1:], lease) {
		testenv.OK(t, kept.Err())
	}

	const pool = "connections of go-redis's pool are in use"
	for _, locker := range []*dlock.Locker{client.Mutex("other"), client.Mutex("other", dlock.WithWaitTimeout(50*time.Millisecond)), r.clientOn(rdb, Config{}, shortTTL).Mutex("other")} {
		_, err := locker.TryLock(t.Context())
		testenv.Is(t, err, dlock.ErrUnavailable)
		testenv.Contains(t, err.Error(), pool)
	}

	r.do("config", "set", "maxclients", 4) // the application's and the test's own
	r.do("client", "kill", "type", "pubsub")
	for _, spare := range regexp.MustCompile(`(?m)^id=(\d+) .* cmd=(eval|hello|client\|set)`).FindAllStringSubmatch(r.rdb.ClientList(t.Context()).Val(), -1) {
		r.do("client", "kill", "id", spare[1])
	}
	testenv.Receive(t, lease.Done())
	testenv.Contains(t, lease.Err().Error(), pool, "max number of clients")
}

func TestServerAtMaxClientsIsNamed(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	used := r.client(longTTL)
	locktest.WantBusy(t, used.Mutex(locktest.Take(t, r.clientOn(r.rdb, Config{}, longTTL).Mutex("k")).Keys()[0]))
	own := r.rdb.Conn()
	defer own.Close()
	testenv.OK(t, own.ConfigSet(t.Context(), "maxclients", "1").Err())
	testenv.OK(t, own.ClientKillByFilter(t.Context(), "type", "normal").Err())
	for range 20 { // whether go-redis reads the reason is a race
		for _, client := range []*dlock.Client{used, r.client(longTTL)} {
			_, err := client.Mutex("free").TryLock(t.Context())
			testenv.Is(t, err, dlock.ErrUnavailable)
			testenv.Contains(t, err.Error(), "max number of clients")
		}
	}
	locktest.WantDiagnosis(t, r.client(longTTL), "danger reachability", "max number of clients", "raise maxclients")
}
