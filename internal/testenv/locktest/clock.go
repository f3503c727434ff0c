package locktest

import (
	"context"
	"errors"
	"strconv"
	"testing"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/internal/testenv"
)

// Clocks is a store whose servers' clocks can be stepped.
type Clocks struct {
	Step      func(time.Duration)
	NewClient func(ttl time.Duration) *dlock.Client

	// NewMortal returns a client that die cuts off for good.
	NewMortal func(ttl time.Duration) (_ *dlock.Client, die func())

	HasQueue bool
}

const clockTTL = 1500 * time.Millisecond

// Run tests what every backend promises when its clock is wrong. The steps outlast [testenv.Patience].
func (c Clocks) Run(t *testing.T) {
	for name, test := range map[string]func(*testing.T){
		"tokens rise":              c.tokensRise,
		"the dead free their keys": c.deadFreeTheirKeys,
		"the living keep theirs":   c.livingKeepTheirs,
	} {
		t.Run(name, test)
	}
}

// Each client is new, and so has seen no token before.
func (c Clocks) tokensRise(t *testing.T) {
	var last *dlock.Lease
	for _, step := range []time.Duration{0, -time.Hour, 0, time.Hour, 24 * time.Hour, -24 * time.Hour} {
		c.Step(step)
		next := Wait(t.Context(), c.NewClient(clockTTL).Mutex("rises")).Lease(t)
		if last != nil {
			WantAfter(t, next, last)
		}
		last = next
		testenv.OK(t, next.Unlock())
	}
}

func (c Clocks) deadFreeTheirKeys(t *testing.T) {
	mortal, die := c.NewMortal(clockTTL)
	survivor := c.NewClient(clockTTL)
	Take(t, mortal.Mutex("held"))
	Take(t, mortal.Mutex("revoked"))
	Take(t, mortal.RWMutex("read").Reader())
	Take(t, mortal.RWMutex("revoked reader").Reader())
	ticket := TakeTicket(t, survivor.Mutex("ticket", dlock.WithTTL(2*clockTTL)))
	Resume(t, mortal, ticket)
	wanted := []*dlock.Locker{survivor.Mutex("held"), survivor.Mutex("read")}
	var ahead []*dlock.Lease
	if c.HasQueue {
		Take(t, mortal.Semaphore("permits", 2))
		Take(t, survivor.Semaphore("permits", 2, dlock.WithTTL(3*time.Hour))) // which expires after the dead one
		wanted = append(wanted, survivor.Semaphore("permits", 2))
		for _, n := range []int{40, 150} { // a TTL for each would outlast the test's patience
			key := "queue of " + strconv.Itoa(n)
			ahead, wanted = append(ahead, Take(t, survivor.Mutex(key))), append(wanted, survivor.Mutex(key))
			for range n {
				Wait(t.Context(), mortal.Mutex(key))
			}
			testenv.Await(t, "they wait", func() bool { return len(Inspect(t, survivor, key).Waiters) == n })
		}
	}

	die()
	time.Sleep(100 * time.Millisecond) // for what was on its way
	c.Step(-time.Hour)
	defer c.Step(time.Hour)
	for _, lease := range ahead {
		testenv.OK(t, lease.Unlock())
	}
	Revoke(t, survivor, "revoked")
	Revoke(t, survivor, "revoked reader")
	ctx, cancel := context.WithTimeout(t.Context(), testenv.Patience)
	defer cancel()
	testenv.Await(t, "the ticket is no longer in use", func() bool {
		testenv.OK(t, survivor.Extend(ctx, ticket))
		brief, cancel := context.WithTimeout(ctx, clockTTL/10)
		defer cancel()
		lease, err := survivor.Resume(brief, ticket)
		return err == nil && lease.Unlock() == nil
	})
	for _, locker := range wanted {
		testenv.OK(t, Wait(ctx, locker).Lease(t).Unlock())
	}
	for _, key := range []string{"revoked", "revoked reader"} {
		testenv.Await(t, key+" is free, though nobody has asked for it", func() bool { return len(Inspect(t, survivor, key).Holders) == 0 })
	}
}

func (c Clocks) livingKeepTheirs(t *testing.T) {
	holder, rival := c.NewClient(time.Minute), c.NewClient(clockTTL)
	leases := []*dlock.Lease{Take(t, holder.Mutex("kept")), Take(t, holder.RWMutex("kept reader").Reader())}
	var waiters []*Waiter
	for i := 0; i < 3 && c.HasQueue; i++ {
		waiters = append(waiters, Wait(t.Context(), c.NewClient(10*time.Minute).Mutex("kept")))
		testenv.Await(t, "it waits", func() bool { return len(Inspect(t, rival, "kept").Waiters) == i+1 })
	}

	c.Step(-time.Hour)
	defer c.Step(time.Hour)
	for end := time.Now().Add(clockTTL + clockTTL/2); time.Now().Before(end); time.Sleep(clockTTL / 5) { // nobody is cut to the rival's TTL
		WantBusy(t, rival.Mutex("kept"))
		WantBusy(t, rival.Mutex("kept reader"))
	}
	testenv.OK(t, errors.Join(leases[0].Unlock(), leases[1].Unlock()))
	for _, w := range waiters {
		testenv.OK(t, w.Lease(t).Unlock())
	}
}
