package dlockzk

import (
	"bytes"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/zktest"
)

func startEnsemble(t *testing.T) (r *rig, leader *zktest.Server, followers []*zktest.Server) {
	servers := zktest.StartEnsemble(t, 3)
	i := slices.IndexFunc(servers, func(s *zktest.Server) bool { return strings.Contains(s.Ask("srvr"), "Mode: leader") })
	leader = servers[i]
	followers = slices.Delete(servers, i, i+1)
	return newRig(t, leader.Addr, followers[0].Addr, followers[1].Addr), leader, followers
}

func TestLocksOutlastTheLossOfTheLeader(t *testing.T) {
	t.Parallel()
	r, leader, _ := startEnsemble(t)
	holder := locktest.Take(t, r.client(10*shortTTL).Mutex("held"))
	first, second := r.enqueue("held", r.client(longTTL).Mutex("held")), r.enqueue("held", r.client(longTTL).Mutex("held"))
	var lockers []*dlock.Locker
	for range 3 {
		client := r.client(longTTL) // so nothing may be left behind
		lockers = append(lockers, client.Mutex("a"), client.Multi([]string{"a", "b"}))
	}
	traffic := locktest.StartTraffic(t, lockers...)
	traffic.AwaitProgress()

	leader.Kill()
	traffic.AwaitProgress()
	traffic.Stop()
	r.awaitClaims("a", 0)

	locktest.AwaitRenewal(t, holder)
	testenv.OK(t, holder.Unlock())
	locktest.WantAfter(t, first.Lease(t), holder)
	second.WantWaiting(t)
}

func TestLeaseMovesOnFromASilentServer(t *testing.T) {
	t.Parallel()
	r, _ := startRig(t)
	proxies := []*testenv.Proxy{testenv.NewProxy(t, r.addrs[0]), testenv.NewProxy(t, r.addrs[0])}
	lease := locktest.Take(t, r.clientOf(3*shortTTL, proxies[0].Addr, proxies[1].Addr).Mutex("k"))
	var silent atomic.Pointer[testenv.Proxy]
	for _, proxy := range proxies {
		proxy.Apply(func(*testenv.Chunk) bool {
			silent.CompareAndSwap(nil, proxy) // the one in use
			return silent.Load() != proxy
		})
	}
	locktest.AwaitRenewal(t, lease)
	locktest.AwaitRenewal(t, lease)
}

// A follower may commit a write, and fail before it has told the leader that the session is alive.
func TestLeaseRestsOnWhatTheLeaderHasHeard(t *testing.T) {
	t.Parallel()
	const timeout = 2 * shortTTL
	r, _ := startRig(t)
	client, proxy := r.proxied(timeout)
	proxy.Apply(func(c *testenv.Chunk) bool {
		if !c.IsReply && bytes.HasSuffix(c.Data, []byte("\x00\x00\x00\x09\x00\x00\x00\x01/")) {
			copy(c.Data[len(c.Data)-6:], "\x06\x00\x00\x00\x01?") // the heartbeat becomes a read that fails
		}
		return true
	})
	lease := locktest.Take(t, client.Mutex("k"))
	heard := time.Now()

	testenv.Receive(t, lease.Done())
	if over := lease.ValidUntil().Sub(heard) - timeout; over > 0 {
		t.Errorf("the lease outlasted the session by %v", over)
	}
}

func TestServerWithoutAQuorumRenewsNothingThoughItAnswersReads(t *testing.T) {
	t.Parallel()
	_, leader, followers := startEnsemble(t)
	r := newRig(t, leader.Addr)
	lease := locktest.Take(t, r.client(shortTTL).Mutex("k"))
	for _, follower := range followers {
		follower.Freeze(t)
	}

	testenv.Receive(t, lease.Done())
	testenv.Equal(t, "claims that it still shows", len(r.claims("k")), 1)
}
