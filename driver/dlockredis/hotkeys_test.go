package dlockredis

import (
	"fmt"
	"testing"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/protocol"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
)

// perform runs requests on "k" in one call.
func (r *rig) perform(requests ...protocol.Request) (replies []protocol.Reply) {
	keys := protocol.KeysOf("lock:k")
	args := protocol.Dialect{}.Args(len(requests), func(i int) *protocol.Request {
		requests[i].Keys = &keys
		return &requests[i]
	}, protocol.Hints{Now: time.Now().UnixMicro()}, true)
	result, err := r.rdb.Do(r.Context(), args...).Result()
	testenv.OK(r, err)
	for _, value := range protocol.SplitResult(result) {
		reply, _ := protocol.ParseReply(value)
		replies = append(replies, reply)
	}
	return replies
}

func newRecord(ttl time.Duration) protocol.Record {
	return protocol.NewRecorder().NewRecord(&driver.Request{TTL: ttl}, nil)
}

func TestReleaseAndNextClaimInOneCallReplaceOnlyTheirOwnFreeLock(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	replace := func(old, next protocol.Record) []protocol.Reply {
		return r.perform(protocol.Request{Verb: protocol.Release, Record: old}, protocol.Request{Verb: protocol.Try, Record: next})
	}
	first, second := newRecord(longTTL), newRecord(longTTL)
	token := r.perform(protocol.Request{Verb: protocol.Try, Record: first})[0].Token
	replies := replace(first, second)
	testenv.Equal(t, "the release", replies[0].Outcome, protocol.Done)
	testenv.Equal(t, "the token has risen", replies[1].Token > token, true)
	testenv.Equal(t, "the counter", r.rdb.Get(t.Context(), protocol.CounterKey).Val(), fmt.Sprint(replies[1].Token))
	testenv.Equal(t, "a copy of the call", replace(first, second)[1].Token, replies[1].Token)
	testenv.Equal(t, "after another's lock", replace(first, newRecord(longTTL))[1].Outcome, protocol.Busy)

	waiter := r.enqueue("k", r.client(longTTL).Mutex("k"))
	testenv.Equal(t, "before a waiter", replace(second, newRecord(longTTL))[1].Outcome, protocol.Busy)
	waiter.Lease(t)
}

func TestDeadWaitersDoNotCountTowardsTheBound(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	holder := locktest.Take(t, r.client(longTTL).Mutex("k"))
	first := r.enqueue("k", r.client(longTTL).Mutex("k"))
	r.perform(protocol.Request{Verb: protocol.Acquire, Record: newRecord(time.Millisecond)})
	time.Sleep(2 * time.Millisecond)
	bounded := r.client(longTTL).Mutex("k", dlock.WithMaxWaiters(2))
	second := r.enqueue("k", bounded)
	testenv.Is(t, locktest.Wait(t.Context(), bounded).Err(t), driver.ErrTooManyWaiters)
	testenv.OK(t, holder.Unlock())
	testenv.OK(t, first.Lease(t).Unlock())
	second.Lease(t)
}

func TestRedlockHandsOutOnlyTokensThatAMajorityHasPassed(t *testing.T) {
	t.Parallel()
	p := newPanel(t, 3)
	backend, _ := p.backend(Config{})
	client := locktest.NewClient(t, backend, dlock.Config{TTL: longTTL})
	locktest.WantFree(t, client.Mutex("first")) // the first grant waits for every server
	p[2].server.Kill()
	claim, err := backend.Claim(driver.Request{Key: "k", TTL: longTTL, Logger: p[0].log.Logger()})
	testenv.OK(t, err)
	_, err = claim.Acquire(t.Context())
	testenv.OK(t, err)

	for _, ahead := range p[:2] {
		ahead.do("set", protocol.CounterKey, time.Now().Add(time.Hour).UnixMicro())
		reserved := make(chan int64, 1)
		claim.(driver.Reserver).Reserve(func(token int64, _ error) { reserved <- token })
		testenv.Equal(t, "the token is of the slower clock", time.Until(time.UnixMicro(testenv.Receive(t, reserved))).Abs() < time.Minute, true)
		ahead.do("del", protocol.CounterKey)
	}
}
