package dlockredis

import (
	"strconv"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/protocol"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/redistest"
)

const day = 24 * time.Hour

func newClockRig(t *testing.T, serverArgs ...string) (_ *rig, step func(time.Duration)) {
	server := redistest.Start(testenv.NewNetwork(t), serverArgs...)
	return rigOn(t, server), server.Host.StepClock
}

func TestWrongClock(t *testing.T) {
	t.Parallel()
	for name, args := range map[string][]string{"with TIME": nil, "without TIME": redistest.Without("TIME")} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, step := newClockRig(t, args...)
			locktest.Clocks{Step: step, NewClient: r.client, HasQueue: true, NewMortal: func(ttl time.Duration) (*dlock.Client, func()) {
				client, proxy := r.proxied(ttl)
				return client, func() { proxy.Apply(testenv.Sever) }
			}}.Run(t)
		})
	}
	t.Run("Redlock", func(t *testing.T) {
		t.Parallel()
		network := testenv.NewNetwork(t)
		p := panel{rigOn(t, redistest.Start(network)), rigOn(t, redistest.Start(network)), rigOn(t, redistest.Start(network))}
		mortal := func(ttl time.Duration) (*dlock.Client, func()) {
			client, proxies := p.client(Config{}, ttl)
			return client, func() {
				for _, proxy := range proxies {
					proxy.Apply(testenv.Sever)
				}
			}
		}
		locktest.Clocks{Step: network.StepClocks, NewMortal: mortal, NewClient: func(ttl time.Duration) *dlock.Client {
			client, _ := mortal(ttl)
			return client
		}}.Run(t)
	})
}

func (r *rig) tokenOf(locker *dlock.Locker) int64 {
	lease := locktest.Take(r, locker)
	testenv.OK(r, lease.Unlock())
	return lease.Token()
}

func TestTokensRiseThroughAWrongClockAndALossOfData(t *testing.T) {
	t.Parallel()
	const flush = -1
	for name, events := range map[string][]time.Duration{
		"ahead at first use": {day, -day, flush},
		"ahead later":        {0, day, -day, flush},
		"ahead for good":     {day, flush, flush},
		"behind":             {0, -time.Hour, flush, time.Hour, flush},
	} {
		t.Run(name, func(t *testing.T) {
			r, step := newClockRig(t)
			var last int64
			for _, event := range events {
				if event == flush {
					r.do("flushall")
				} else {
					step(event)
				}
				for _, locker := range []*dlock.Locker{r.client(longTTL).Mutex("k"), r.client(longTTL).RWMutex("k").Reader()} {
					token := r.tokenOf(locker)
					testenv.Equal(t, "the token has risen", token > last, true)
					last = token
				}
			}
		})
	}
}

// To this client, it looks the same as if its own clock were a day slow.
func TestClientThatHasSeenTokensAheadOfItsClockKeepsThemRising(t *testing.T) {
	t.Parallel()
	r, step := newClockRig(t)
	step(day)
	r.do("set", protocol.CounterKey, time.Now().Add(day).UnixMicro())
	client := r.client(longTTL)
	before := r.tokenOf(client.Mutex("k"))
	locktest.WantDiagnosis(t, client, "warning clock: it is 24h0m0s ahead", "warning tokens: its counter is ", "dlock fence reset")
	r.do("flushall")
	testenv.Equal(t, "the token has risen", r.tokenOf(client.Mutex("k")) > before, true)

	step(-2 * day)
	r.do("flushall")
	locktest.WantDiagnosis(t, r.client(longTTL), "warning clock: it is 24h0m0s behind", "ok tokens")
}

func TestDoctorReadsTheCounterOfEverySlot(t *testing.T) {
	t.Parallel()
	rdb := redistest.StartCluster(t, time.Minute).Client(t)
	testenv.OK(t, rdb.Set(t.Context(), protocol.SlotCounterKey(12345), time.Now().Add(day).UnixMicro(), 0).Err())
	locktest.WantDiagnosis(t, (&rig{T: t}).clientOn(rdb, Config{}, longTTL), "warning tokens", "ok tokens", "ok clock")
}

func TestRestartGraceThroughAStepBack(t *testing.T) {
	t.Parallel()
	const grace = shortTTL
	r, step := newClockRig(t)
	newClient := func() *dlock.Client {
		return r.clientOn(redistest.Connect(t, &redis.Options{Addr: r.server.Addr}), Config{RestartGrace: grace}, grace)
	}
	known := newClient()
	testenv.Await(t, "the grace is long past", func() bool {
		uptime, _ := strconv.Atoi(r.rdb.InfoMap(t.Context(), "server").Item("Server", "uptime_in_seconds"))
		return uptime > 3
	})
	locktest.WantFree(t, known.Mutex("k"))
	step(-time.Hour)
	locktest.WantFree(t, newClient().Mutex("k")) // by the counter
	r.do("flushall")
	locktest.WantFree(t, known.Mutex("k")) // by what it knows

	restarted := time.Now()
	r.server.Restart(t)
	step(-time.Hour)
	_, err := known.Mutex("k").TryLock(t.Context())
	testenv.Is(t, err, dlock.ErrUnavailable)
	testenv.Contains(t, err.Error(), "its clock has gone back")
	locktest.Wait(t.Context(), known.Mutex("k")).Lease(t)
	testenv.Equal(t, "it waited out the grace", time.Since(restarted) >= grace, true)
}

func TestDeadHolderExpiresWhileANewClientWaitsOutTheGrace(t *testing.T) {
	t.Parallel()
	r, step := newClockRig(t)
	newClient := func(cfg Config) *dlock.Client {
		return r.clientOn(redistest.Connect(t, &redis.Options{Addr: r.server.Addr}), cfg, time.Minute)
	}
	locktest.TakeTicket(t, newClient(Config{}).Mutex("k")) // which nobody renews
	step(-time.Hour)
	_, err := newClient(Config{RestartGrace: time.Minute}).Mutex("k").TryLock(t.Context())
	testenv.Is(t, err, dlock.ErrUnavailable)
	left := r.rdb.PTTL(t.Context(), "lock:k").Val()
	testenv.Equal(t, "it has at most its TTL left", left > 0 && left <= time.Minute, true)
}
