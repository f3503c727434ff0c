package dlockredis

import (
	"errors"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/protocol"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/transport"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/redistest"
)

// withReplica attaches a replica to r's server, over a link that can be cut.
func (r *rig) withReplica() (replica *rig, link *testenv.Proxy) {
	link = testenv.NewProxy(r, r.server.Addr)
	return rigOn(r.T, redistest.StartReplica(r, r.server, link.Addr)), link
}

func (r *rig) acknowledged(ttl time.Duration) *dlock.Client {
	return r.clientOn(r.server.Client(r), Config{Replicas: 1}, ttl)
}

func TestLaggingFailoverGivesTwoHoldersWithoutReplicas(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	replica, link := r.withReplica()
	link.Cut()
	first := locktest.Take(t, r.client(longTTL).Mutex("k"))

	replica.do("replicaof", "no", "one")
	second := locktest.Take(t, replica.client(longTTL).Mutex("k"))
	testenv.OK(t, first.Err())
	testenv.Equal(t, "a fence would tell them apart", second.Token() > first.Token(), true)
}

func TestLaggingFailoverGivesOneHolderWithReplicas(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	replica, link := r.withReplica()
	client := r.acknowledged(longTTL)
	locktest.Take(t, client.Mutex("before"))
	link.Cut()
	for _, locker := range []*dlock.Locker{client.Mutex("k"), client.Semaphore("k", 2)} {
		_, err := locker.TryLock(t.Context())
		testenv.Is(t, err, dlock.ErrUnavailable)
		testenv.Contains(t, err.Error(), "0 of the 1 replicas")
		testenv.Await(t, "it has left nothing", func() bool { return len(r.keys()) == 1 })
	}

	replica.do("replicaof", "no", "one")
	locktest.WantBusy(t, replica.client(longTTL).Mutex("before"))
}

// WAIT on the new connection would be satisfied at once if the repeat wrote nothing.
func TestRepeatedAcquireStillNeedsTheReplica(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	_, link := r.withReplica()
	proxy := r.proxy()
	client := r.clientOn(redistest.Connect(t, &redis.Options{Addr: proxy.Addr}), Config{Replicas: 1}, longTTL)
	link.Cut()
	dropped := proxy.Once(replyTo(protocol.Try), testenv.Sever)

	_, err := client.Mutex("k").TryLock(t.Context())
	testenv.Receive(t, dropped)
	testenv.Is(t, err, dlock.ErrUnavailable)
}

func TestHandOverCountsOnceTheReplicaHasIt(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	replica, link := r.withReplica()
	holder := locktest.Take(t, r.acknowledged(longTTL).Mutex("k"))
	waiter := r.enqueue("k", r.acknowledged(longTTL).Mutex("k"))
	r.awaitListening("k")
	r.awaitQuiet()

	heal := link.Cut()
	testenv.OK(t, holder.Unlock())
	time.Sleep(2 * transport.ReplicaTimeout)
	waiter.WantWaiting(t)

	heal()
	waiter.Lease(t)
	testenv.Equal(t, "the replica's lock", replica.rdb.Get(t.Context(), "lock:k").Val(), r.rdb.Get(t.Context(), "lock:k").Val())
}

func TestRenewalCountsOnlyIfTheReplicaHasIt(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	replica, link := r.withReplica()
	holder := locktest.Take(t, r.acknowledged(2*shortTTL).Mutex("k"))
	locktest.AwaitRenewal(t, holder)

	link.Cut()
	replica.do("replicaof", "no", "one")
	locktest.WantAfter(t, locktest.Wait(t.Context(), replica.client(longTTL).Mutex("k")).Lease(t), holder)
}

func TestLockRidesOutTheDemotionOfAPrimaryThatWaitsForItsReplica(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	_, link := r.withReplica()
	link.Cut()
	waiter := locktest.Wait(t.Context(), r.acknowledged(longTTL).Mutex("k"))
	testenv.Await(t, "it waits for the replica", func() bool { return r.rdb.InfoMap(t.Context(), "clients").Item("Clients", "blocked_clients") == "1" })

	host, port, _ := net.SplitHostPort(link.Addr)
	r.do("replicaof", host, port)
	time.Sleep(transport.ReplicaTimeout)
	waiter.WantWaiting(t)
}

func TestUnacknowledgedReplicaIsWarnedAboutOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.withReplica()
	locktest.WantFree(t, r.acknowledged(longTTL).Mutex("k"))
	testenv.Equal(t, "the log", r.log.String(), "")

	mutex := r.client(longTTL).Mutex("k")
	locktest.WantFree(t, mutex)
	locktest.WantFree(t, mutex)
	testenv.Equal(t, "warnings", r.log.Count("level=WARN"), 1)
	testenv.Contains(t, r.log.String(), "Replicas (replicas=", "attached=1")
}

func TestEmptyRestartGivesTwoHoldersWithoutRestartGrace(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	cutOff, proxy := r.proxied(longTTL)
	first := locktest.Take(t, cutOff.Mutex("k"))
	proxy.Cut() // or it would subscribe again, renew, and learn of its loss
	r.server.Restart(t)
	locktest.Take(t, r.client(longTTL).Mutex("k"))
	testenv.OK(t, first.Err())
}

func TestEmptyRestartGivesOneHolderWithRestartGrace(t *testing.T) {
	t.Parallel()
	const grace = 3 * time.Second
	r := newRig(t)
	proxy := r.proxy()
	cutOff := r.clientOn(redistest.Connect(t, &redis.Options{Addr: proxy.Addr}), Config{RestartGrace: grace}, grace)
	rival := r.clientOn(r.server.Client(t), Config{RestartGrace: grace}, grace)
	first := locktest.Wait(t.Context(), cutOff.Mutex("k")).Lease(t)

	proxy.Cut() // or its next renewal would tell it
	r.server.Restart(t)
	_, err := rival.Mutex("k").TryLock(t.Context())
	testenv.Is(t, err, dlock.ErrUnavailable)
	testenv.Contains(t, err.Error(), "has just started")
	locktest.WantAfter(t, locktest.Wait(t.Context(), rival.RWMutex("k").Reader()).Lease(t), first)
}

// A restart from an old snapshot can bring a queue back without its holder's successor.
func TestNobodyIsPromotedDuringTheRestartGrace(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	holder := locktest.Take(t, r.client(longTTL).Mutex("k"))
	r.enqueue("k", r.client(longTTL).Mutex("k"))
	r.awaitListening("k")
	r.awaitQuiet()

	b := r.backend(r.rdb, Config{RestartGrace: time.Hour})
	defer b.Close()
	value, keys := r.rdb.Get(t.Context(), "lock:k").Val(), protocol.KeysOf("lock:k")
	released := make(chan *transport.Op, 1)
	b.store.Router.Submit(&transport.Op{
		Request: protocol.Request{Verb: protocol.Release, Keys: &keys, Record: protocol.Record(value[:strings.LastIndex(value, " ")])},
		Logger:  r.log.Logger(),
		Done:    func(o *transport.Op) { released <- o },
	})
	testenv.Equal(t, "the release's fault", testenv.Receive(t, released).Fault, nil)

	testenv.Equal(t, "holders", r.rdb.Exists(t.Context(), "lock:k").Val(), 0)
	testenv.Equal(t, "waiters", r.waiters("k"), 1)
	testenv.Is(t, holder.Unlock(), dlock.ErrLost)
}

func TestRestartGraceRefusesWhatItCannotCover(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	_, err := r.clientOn(r.rdb, Config{RestartGrace: time.Second}, 2*time.Second).Mutex("k").Lock(t.Context())
	testenv.Is(t, err, dlock.ErrInvalid)
	testenv.Contains(t, err.Error(), "restart grace of 1s")

	r.do("acl", "setuser", "default", "-info")
	_, err = r.clientOn(r.rdb, Config{RestartGrace: time.Second}, time.Second).Mutex("k").Lock(t.Context())
	testenv.Is(t, err, errors.ErrUnsupported)
	testenv.Contains(t, err.Error(), "INFO")
}
