package dlockredis

import (
	"context"
	"errors"
	"net"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/protocol"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/store"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/transport"
	"github.com/go-dlock/dlock/driver/drivertest"
	"github.com/go-dlock/dlock/internal/parallel"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/redistest"
)

func TestConformanceBehindAnAwkwardProxy(t *testing.T) {
	front, servers := redistest.StartAwkward(t)
	conform(t, drivertest.Config{NoOperations: true}, servers, func(t *testing.T, prefix string) (driver.Backend, error) { // its SCAN sees one server
		return New(redistest.Connect(t, &redis.Options{Addr: front.Addr}), &Config{Prefix: prefix})
	})
}

func TestConformanceWithSlotsNumericScoresAndNoTime(t *testing.T) {
	server := redistest.StartOneNodeCluster(t, redistest.Without("TIME")...)
	front := redistest.StartFront(t, []*redistest.Server{server}, redistest.ParseScripts, redistest.NumericScores)
	conformWith(t, server, redis.Options{Addr: front.Addr})
}

func TestConformanceOnKvrocks(t *testing.T) {
	server := redistest.StartKvrocks(t)
	conformWith(t, server, redis.Options{Addr: server.Addr})
}

func (r *rig) clientAt(addr string, cfg Config) *dlock.Client {
	return r.clientOn(redistest.Connect(r, &redis.Options{Addr: addr}), cfg, longTTL)
}

// front returns a proxy before the rig's server and a second one.
func (r *rig) front(quirks ...redistest.Quirk) *redistest.Front {
	return redistest.StartFront(r, []*redistest.Server{r.server, redistest.Start(r)}, quirks...)
}

// tryAll tries 200 locks at once, and returns how many it got.
func tryAll(t *testing.T, name string, lockerOf func(key string) *dlock.Locker) int {
	var granted atomic.Int64
	var trying parallel.Group
	for i := range 200 {
		trying.Go(func() {
			if _, err := lockerOf(name + strconv.Itoa(i)).TryLock(t.Context()); err == nil {
				granted.Add(1)
			} else if !errors.Is(err, dlock.ErrBusy) {
				t.Error(err)
			}
		})
	}
	trying.Wait()
	return int(granted.Load())
}

func mutexes(client *dlock.Client) func(string) *dlock.Locker {
	return func(key string) *dlock.Locker { return client.Mutex(key) }
}

// wantExclusion has a take many locks at once, and b try them at once and then singly.
func wantExclusion(t *testing.T, name string, a func(string) *dlock.Locker, b *dlock.Client) {
	t.Helper()
	testenv.Equal(t, "A's locks", tryAll(t, name, a), 200)
	testenv.Equal(t, "B's locks", tryAll(t, name, mutexes(b)), 0)
	for i := range 200 {
		locktest.WantBusy(t, b.Mutex(name+strconv.Itoa(i)))
	}
}

func TestProxyThatRoutesByTheFirstKeyGrantsNothingTwice(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	front := r.front(redistest.ByFirstKey)
	a := r.clientAt(front.Addr, Config{})
	wantExclusion(t, "k", mutexes(a), r.clientAt(front.Addr, Config{Endpoint: EndpointProxy}))
	testenv.Equal(t, "it keeps the counter that one lock a call has always used", r.rdb.Exists(t.Context(), protocol.CounterKey).Val(), 1)
	locktest.WantDiagnosis(t, a, "ok exclusion", "ok endpoint: it is taken for a proxy", "warning listing", "hand-over")
	locktest.WantDiagnosis(t, r.clientAt(front.Addr, Config{Endpoint: EndpointSingle}), "danger exclusion", "leave Endpoint")
}

func TestProxyWithAWeakHashIsFound(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	front := r.front(redistest.ByWeakHash)
	for range 20 {
		b := r.backend(redistest.Connect(t, &redis.Options{Addr: front.Addr}), Config{})
		p, failure := b.store.Router.(store.OneServer).Profile(nil)
		testenv.Equal(t, "the check's fault", failure, nil)
		testenv.Equal(t, "the endpoint", p.Endpoint, transport.Proxy)
		testenv.OK(t, b.Close())
	}
}

func TestOperatorCanLookWhileRedisRefusesWrites(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	locktest.Take(t, r.client(longTTL).Mutex("k"))
	r.do("config", "set", "min-replicas-to-write", 1)
	defer r.do("config", "set", "min-replicas-to-write", 0)
	testenv.Equal(t, "holders", len(locktest.Inspect(t, r.client(longTTL), "k").Holders), 1)
}

// answerInfo has a front answer INFO with text.
func answerInfo(text string) redistest.Quirk {
	return func(c *redistest.Command) error {
		if c.Words[0] == "INFO" {
			c.Words = []string{"ECHO", text}
		}
		return nil
	}
}

func TestAddressThatBecomesAProxyIsCheckedAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	front := r.front()
	a, b := r.clientAt(front.Addr, Config{}), r.clientAt(front.Addr, Config{})
	wantExclusion(t, "before", mutexes(a), b)
	front.Become(redistest.ByFirstKey)
	wantExclusion(t, "after", mutexes(a), b)
}

func TestBareRedisKeepsItsSharedCalls(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	client, proxy := r.proxied(longTTL)
	proxy.Apply(testenv.Delay(5 * time.Millisecond))
	testenv.Equal(t, "locks", tryAll(t, "k", mutexes(client)), 200)
	testenv.Equal(t, "the locks shared scripts", r.scriptCalls() < 100, true)
	locktest.WantDiagnosis(t, client, "ok endpoint: one server")
}

func TestAddressThatEnforcesSlotsNeedsNoOption(t *testing.T) {
	t.Parallel()
	r := rigOn(t, redistest.StartOneNodeCluster(t))
	cluster := redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{r.server.Addr}})
	defer cluster.Close()
	wantExclusion(t, "k", mutexes(r.client(longTTL)), r.clientOn(cluster, Config{}, longTTL))
	locktest.WantFree(t, r.clientAt(r.server.Addr, Config{Endpoint: EndpointSlots}).Mutex("free"))
	r.wantRefusal(r.clientAt(r.server.Addr, Config{Endpoint: EndpointSingle}), "leave Endpoint unset", "CROSSSLOT")
}

func TestReadersKeepWritersOutOnKvrocks(t *testing.T) {
	t.Parallel()
	r := rigOn(t, redistest.StartKvrocks(t))
	readers := r.client(longTTL)
	wantExclusion(t, "k", func(key string) *dlock.Locker { return readers.RWMutex(key).Reader() }, r.client(longTTL))
	locktest.WantDiagnosis(t, readers, "ok version: Kvrocks", "ok exclusion")
}

func (r *rig) wantRefusal(client *dlock.Client, parts ...string) {
	r.Helper()
	err := locktest.Wait(r.Context(), client.Mutex("k")).Err(r)
	testenv.Is(r, err, dlock.ErrUnavailable)
	testenv.Contains(r, err.Error(), parts...)
}

func TestUnfitServerIsRefusedWithItsCause(t *testing.T) {
	t.Parallel()
	var turn atomic.Int64
	for cause, quirk := range map[string]redistest.Quirk{
		"hangs up on HELLO":            redistest.HangUpOn("HELLO"),
		"hangs up on EVAL":             redistest.HangUpOn("EVAL", "EVALSHA"),
		"needs Lua scripts":            redistest.Refuse(errors.New("ERR This instance has Lua scripting support disabled"), "EVAL", "EVALSHA"),
		"SET NX overwrites":            redistest.InScripts(`if args[4] == 'NX' then table.remove(args, 4) end return real(unpack(args))`),
		"--lua-transaction-mode":       answerInfo("# Server\r\ngarnet_version:1.0.0\r\n"),
		"several primaries":            answerInfo("# Replication\r\nrole:active-replica\r\n"),
		"keys expire early":            redistest.InScripts(`if args[4] == 'PX' then args[5] = args[5] - args[5] % 1000 end return real(unpack(args))`),
		"round their scores":           redistest.InScripts(`if args[1] == 'ZADD' then args[3] = string.format('%.7g', args[3]) end return real(unpack(args))`),
		"reach different servers":      func(c *redistest.Command) error { c.Server = int(turn.Add(1) / 3 % 2); return nil },
		"unknown command 'eval'":       redistest.Refuse(errors.New("ERR unknown command 'eval'"), "EVAL", "EVALSHA"),
		"set script_check_enable to 0": redistest.RefuseScriptsWith("redis", errors.New("ERR bad lua script for redis cluster")),
	} {
		t.Run(cause, func(t *testing.T) {
			r := newRig(t)
			client := r.clientAt(r.front(quirk).Addr, Config{})
			r.wantRefusal(client, cause)
			locktest.WantDiagnosis(t, client, "danger ", cause)
		})
	}
}

func TestRealTwemproxyIsRefusedWithItsCause(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.wantRefusal(r.clientAt(redistest.StartTwemproxy(t, r.server), Config{}), "hangs up on HELLO")
}

func TestOneNodeOfAClusterAsksForAClusterClient(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.wantRefusal(r.clientAt(r.front(redistest.Refuse(errors.New("MOVED 1 127.0.0.1:1"), "EVAL", "EVALSHA")).Addr, Config{}), "redis+cluster://")
}

func TestProxyThatHangsUpOnInfoAndSubscribeWorks(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.wantPolledHandOver(r.front(redistest.HangUpOn("INFO", "SUBSCRIBE")).Addr)
}

func TestWaitersPollWhereScriptsCannotPublish(t *testing.T) {
	t.Parallel()
	for name, quirk := range map[string]redistest.Quirk{
		"it fails":           redistest.InScripts(`if args[1] == 'PUBLISH' then args[1] = 'NOSUCH' end return real(unpack(args))`),
		"it goes nowhere":    redistest.InScripts(`if args[1] == 'PUBLISH' then return 0 end return real(...)`),
		"it ends the script": redistest.RefuseScriptsWith("PUBLISH", errors.New("ERR Script attempted to access keys that do not hash to the same slot")),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			r.wantPolledHandOver(r.front(quirk).Addr)
		})
	}
	r := newRig(t, redistest.Without("PUBLISH")...)
	r.wantPolledHandOver(r.server.Addr)
}

// With longTTL, only polling can let the waiters in.
func (r *rig) wantPolledHandOver(addr string) {
	mutex := r.clientAt(addr, Config{}).Mutex("k")
	holder := locktest.Take(r, mutex)
	for range 3 {
		waiter := r.enqueue("k", mutex)
		testenv.OK(r, holder.Unlock())
		holder = waiter.Lease(r)
		testenv.Await(r, "it has warned", func() bool { return r.log.Count("waiters poll") > 0 })
	}
	testenv.Equal(r, "warnings", r.log.Count("level=WARN"), 1)
}

func TestClockWithoutTimeLeavesKeysAsTheyWere(t *testing.T) {
	t.Parallel()
	r := newRig(t, redistest.Without("TIME")...)
	client := r.client(longTTL)
	r.do("set", "lock:endless", "foreign")
	r.do("set", "lock:timed", "foreign", "ex", 600)
	for _, key := range []string{"endless", "timed", "free"} {
		locktest.Inspect(t, client, key)
	}
	testenv.Equal(t, "the endless key's TTL", r.rdb.PTTL(t.Context(), "lock:endless").Val(), -1)
	testenv.Equal(t, "the other's", r.rdb.PTTL(t.Context(), "lock:timed").Val().Round(5*time.Minute), 10*time.Minute)
	testenv.Equal(t, "keys", len(r.keys()), 2)
}

func TestDoctorAdvisesOnlyWhatWorks(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	redistest.StartReplica(t, r.server, r.server.Addr)
	front := r.front(
		redistest.Refuse(errors.New("ERR unknown command 'wait'"), "WAIT"),
		redistest.InScripts(`if args[1] == 'INFO' then args[1] = 'NOSUCH' end return real(unpack(args))`))
	text := locktest.Diagnose(t, r.clientAt(front.Addr, Config{}))
	testenv.Contains(t, text, "does not allow a restart grace", "waiting for replicas was tried")
	testenv.Equal(t, text, strings.Contains(text, "restart_grace=") || strings.Contains(text, "replicas="), false)

	r.wantRefusal(r.clientAt(r.front(redistest.ByFirstKey).Addr, Config{Replicas: 1}), "Replicas needs WAIT to reach")
}

func TestDoctorFindsALoadBalancerOverIndependentServers(t *testing.T) {
	t.Parallel()
	r, other := newRig(t), redistest.Start(t)
	var dials atomic.Int64
	rdb := redistest.Connect(t, &redis.Options{Addr: r.server.Addr, Dialer: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, []string{r.server.Addr, other.Addr}[dials.Add(1)%2])
	}})
	testenv.Contains(t, locktest.Diagnose(t, r.clientOn(rdb, Config{}, longTTL)), "danger ")
}
