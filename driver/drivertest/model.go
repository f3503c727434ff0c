package drivertest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/internal/testenv"
)

// A model is the specification of one key: the claims in order of arrival, of
// which the longest run at the front that can share the key holds it.
type model []*modelClaim

type modelClaim struct {
	claim
	req     driver.Request
	cancel  context.CancelFunc
	outcome chan outcome
	granted bool
}

type outcome struct {
	grant driver.Grant
	err   error
}

func (m model) holders() int {
	for i, c := range m {
		readers := c.req.Mode == driver.Shared && m[0].req.Mode == driver.Shared
		if i > 0 && !readers && i >= c.req.Limit {
			return i
		}
	}
	return len(m)
}

// refusal returns the error that a new claim must get, if any.
func (m model) refusal(c *modelClaim) error {
	switch {
	case len(m) > 0 && m[0].req.Limit != c.req.Limit:
		return driver.ErrConflict
	case !c.req.Wait && append(slices.Clip(m), c).holders() <= len(m):
		return driver.ErrBusy
	}
	return nil
}

// A trial applies random steps to one key in the store and in the model.
type trial struct {
	*suite
	key       string
	random    *rand.Rand
	backends  []driver.Backend
	model     model
	lastToken int64
}

func agreesWithTheModel(s *suite) {
	backends := []driver.Backend{s.backend(), s.backend(), s.backend()}
	for seed := range uint64(20) {
		// The key is in most messages, and names the seed.
		t := &trial{suite: s, key: fmt.Sprint("seed-", seed), random: rand.New(rand.NewPCG(seed, 0)), backends: backends}
		for range 100 {
			if t.random.IntN(len(t.model)+3) < 3 {
				t.arrive()
			} else {
				t.depart(t.random.IntN(len(t.model)))
			}
			t.compare()
		}
		for len(t.model) > 0 {
			t.depart(0)
			t.compare()
		}
	}
	s.awaitEmpty()
}

func (t *trial) randomRequest() driver.Request {
	req := driver.Request{Key: t.key, TTL: longTTL, Wait: t.random.IntN(4) > 0 && !t.NoQueue}
	if len(t.model) > 0 && t.random.IntN(10) > 0 {
		req.Limit = t.model[0].req.Limit
	} else if !t.NoSemaphores {
		req.Limit = max(0, t.random.IntN(6)-2)
	}
	switch {
	case req.Limit > 0:
		req.Mode = driver.Counted
	case t.random.IntN(3) > 0:
		req.Mode = driver.Shared
	}
	return req
}

func (t *trial) arrive() {
	ctx, cancel := context.WithCancel(t.Context())
	c := &modelClaim{req: t.randomRequest(), cancel: cancel, outcome: make(chan outcome, 1)}
	c.claim = t.claim(t.backends[t.random.IntN(len(t.backends))], c.req)
	go func() {
		grant, err := c.Acquire(ctx)
		c.outcome <- outcome{grant, err}
	}()
	if refusal := t.model.refusal(c); refusal != nil {
		testenv.Is(t, testenv.Receive(t, c.outcome).err, refusal)
		testenv.OK(t, c.release())
		return
	}
	t.model = append(t.model, c)
}

func (t *trial) depart(i int) {
	c := t.model[i]
	c.cancel()
	if c.granted {
		testenv.OK(t, c.renew())
	} else if testenv.Receive(t, c.outcome).err == nil {
		t.Fatalf("%s: waiter %d was granted out of turn", t.key, i)
	}
	testenv.OK(t, c.release())
	t.model = slices.Delete(t.model, i, i+1)
}

func (t *trial) compare() {
	holders := t.model.holders()
	for i, c := range t.model[:holders] {
		if c.granted {
			continue
		}
		got := testenv.Receive(t, c.outcome)
		if got.err != nil || got.grant.Token <= t.lastToken {
			t.Fatalf("%s: holder %d got token %d and error %v, after token %d", t.key, i, got.grant.Token, got.err, t.lastToken)
		}
		c.granted, t.lastToken = true, got.grant.Token
	}
	t.awaitWaiters(t.key, len(t.model)-holders)
}
