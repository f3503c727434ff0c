package dlockredis

import (
	"context"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/protocol"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/store"
	"github.com/go-dlock/dlock/internal/parallel"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
)

func TestSilentMinorityOfARedlockHoldsUpNobody(t *testing.T) {
	t.Parallel()
	p := newPanel(t, 5)
	b, proxies := p.backend(Config{})
	const wait = time.Second // for a server that has just fallen silent
	b.redlock.Members[0].MinWait, b.redlock.Members[3].MinWait = wait, wait
	client := locktest.NewClient(t, b, dlock.Config{TTL: longTTL})
	locktest.WantFree(t, client.Mutex("k"))
	heals := []func(){proxies[0].Cut(), proxies[3].Cut()}

	held := locktest.Take(t, client.Mutex("held"))
	ctx, cancel := context.WithTimeout(t.Context(), testenv.Patience) // too short to wait for any of them
	defer cancel()
	for i := range int(2 * testenv.Patience / wait) {
		testenv.OK(t, client.Mutex(strconv.Itoa(i)).Do(ctx, func(context.Context) error { return nil }))
		locktest.WantBusy(t, client.Mutex("held"))
	}
	testenv.OK(t, held.Unlock())
	renewed := locktest.Take(t, client.Mutex("renewed", dlock.WithTTL(2*shortTTL)))
	locktest.AwaitRenewal(t, renewed)
	testenv.OK(t, renewed.Unlock())

	for _, heal := range heals {
		heal() // the requests that were held up arrive, and must be undone
	}
	testenv.OK(t, client.Shutdown(t.Context()))
	p[1:3].awaitEmpty()
}

func TestRedlockReleasesOnAServerThatAnsweredLate(t *testing.T) {
	t.Parallel()
	p := newPanel(t, 3)
	client, proxies := p.client(Config{}, longTTL)
	arrive := make(chan struct{})
	granted := proxies[2].Once(replyTo(protocol.Try), testenv.HoldUntil(arrive))
	lease := locktest.Take(t, client.Mutex("k"))
	testenv.Receive(t, granted)
	testenv.OK(t, lease.Unlock())

	close(arrive)
	p.awaitEmpty()
}

func TestRedlockAllowsForLatency(t *testing.T) {
	t.Parallel()
	p := newPanel(t, 3)
	client, proxies := p.client(Config{}, 10*time.Second)
	for i, proxy := range proxies {
		proxy.Apply(testenv.Delay(time.Duration(30*(i+1)) * time.Millisecond))
	}
	lease := locktest.Take(t, client.Mutex("k"))
	left := time.Until(lease.ValidUntil())
	if kept := p[0].rdb.PTTL(t.Context(), "lock:k").Val(); left > kept {
		t.Errorf("the lease has %v left, and the key %v", left, kept)
	}
	locktest.WantBusy(t, client.Mutex("k"))
	testenv.OK(t, lease.Unlock())
}

func TestRedlockWithoutAMajorityIsUnavailableAndNeverBusy(t *testing.T) {
	t.Parallel()
	p := newPanel(t, 3)
	mutex, rival := p.mutex(Config{}, 2*shortTTL), p.mutex(Config{}, longTTL)
	lease := locktest.Take(t, mutex)
	p[0].server.Kill()
	p[1].server.Freeze(t)

	for _, locker := range []*dlock.Locker{mutex, rival} {
		_, err := locker.TryLock(t.Context())
		testenv.Is(t, err, dlock.ErrUnavailable)
		testenv.IsNot(t, err, dlock.ErrBusy)
		testenv.Contains(t, err.Error(), "1 of 3 servers answered")
	}
	testenv.Receive(t, lease.Done())
	testenv.Is(t, lease.Unlock(), dlock.ErrLost)
	p[2:].awaitEmpty()
}

func TestLeftoverOnOneServerDoesNotMakeAFreeLockBusy(t *testing.T) {
	t.Parallel()
	p := newPanel(t, 3)
	b, proxies := p.backend(Config{})
	const wait = time.Second // for each of its two answers
	b.redlock.Members[2].MinWait = wait
	client := locktest.NewClient(t, b, dlock.Config{TTL: longTTL})
	locktest.WantFree(t, client.Mutex("first")) // which makes the connections
	p.awaitEmpty()
	p[0].do("set", "lock:k", "a dead loser's")
	p[1].do("set", protocol.CounterKey, time.Now().Add(time.Hour).UnixMicro()) // so the far server needs a write-back too
	proxies[2].Apply(testenv.Delay(wait * 3 / 10))                             // each way
	locktest.Take(t, client.Mutex("k"))
}

// It is not parallel, since a try has only store.MaxTryTime for its ballots.
func TestOneOfSimultaneousTriesWinsARedlock(t *testing.T) {
	p := newPanel(t, 3)
	var clients []*dlock.Client
	for nearest := range 2 {
		b, proxies := p.backend(Config{})
		b.redlock.Members[0].MinWait, b.redlock.Members[1].MinWait = testenv.Patience, testenv.Patience // they are slow at most, and never silent
		client := locktest.NewClient(t, b, dlock.Config{TTL: longTTL})
		locktest.WantFree(t, client.Mutex("first"+strconv.Itoa(nearest))) // or connecting would use up a try's time
		proxies[1-nearest].Apply(testenv.Delay(10 * time.Millisecond))
		clients = append(clients, client)
	}
	p[2].server.Kill()

	var winners [10]atomic.Int32
	var tries parallel.Group
	for round := range winners {
		for _, client := range clients {
			tries.Go(func() {
				if _, err := client.Mutex(strconv.Itoa(round)).TryLock(t.Context()); err == nil {
					winners[round].Add(1)
				}
			})
		}
	}
	tries.Wait()
	for round := range winners {
		testenv.Equal(t, "winners", winners[round].Load(), 1)
	}
}

func TestCancelledBallotIsUndoneBeforeShutdownEnds(t *testing.T) {
	t.Parallel()
	p := newPanel(t, 3)
	client, proxies := p.client(Config{}, longTTL)
	for _, proxy := range proxies {
		proxy.Apply(testenv.Delay(store.MinWait))
	}
	waiter := locktest.Wait(t.Context(), client.Mutex("k"))
	testenv.Await(t, "a server has granted", func() bool { return len(p[0].keys()) > 0 })
	waiter.Cancel()
	if waiter.Err(t) == nil {
		testenv.OK(t, waiter.Lease(t).Unlock()) // the grant won the race
	}
	testenv.OK(t, client.Shutdown(t.Context()))
	locktest.WantFree(t, p.mutex(Config{}, longTTL))
}

func TestUnlockOfABareMajorityNeedsNoSilentServer(t *testing.T) {
	t.Parallel()
	p := newPanel(t, 3)
	client, proxies := p.client(Config{}, longTTL)
	lease := p.takeWithout(2, client.Mutex("k"))
	proxies[1].Cut()
	testenv.OK(t, lease.Unlock())
	locktest.WantFree(t, client.Mutex("k"))
}

func TestLateRenewalAndALostReleaseReplyMakeNoFalseLoss(t *testing.T) {
	t.Parallel()
	p := newPanel(t, 3)
	client, proxies := p.client(Config{}, 6*shortTTL)
	lease := p.takeWithout(2, client.Mutex("k"))
	renewed, released := make(chan struct{}), make(chan struct{})
	noteRenewal := sync.OnceFunc(func() { close(renewed) })
	var severed atomic.Bool
	proxies[0].Apply(func(c *testenv.Chunk) bool {
		switch {
		case replyTo(protocol.Renew)(c):
			noteRenewal()
			c.Hold(released)
		case replyTo(protocol.Release)(c) && !severed.Swap(true):
			close(released)
			c.Delay(store.MinWait / 4) // the renewal's reply gets in first
			c.Data = []byte("-ERR user_script: failed after its write\r\n")
		}
		return true
	})
	testenv.Receive(t, renewed)
	testenv.OK(t, lease.Unlock())
}
