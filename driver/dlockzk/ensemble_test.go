package dlockzk

import (
	"slices"
	"strings"
	"testing"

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
