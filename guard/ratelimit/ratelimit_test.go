package ratelimit_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/guard/internal/statetest"
	"github.com/go-dlock/dlock/guard/ratelimit"
	"github.com/go-dlock/dlock/internal/parallel"
	"github.com/go-dlock/dlock/internal/testenv"
)

func newLimiter(t *testing.T, rdb redis.UniversalClient, limit ratelimit.Limit) *ratelimit.Limiter {
	limit.Name, limit.Namespace = "api", t.Name()+limit.Namespace
	if limit.Timeout == 0 {
		limit.Timeout = testenv.Patience
	}
	limiter, err := ratelimit.NewMemory(limit)
	if rdb != nil {
		limiter, err = ratelimit.NewRedis(rdb, limit)
	}
	testenv.OK(t, err)
	return limiter
}

func allow(t *testing.T, limiter *ratelimit.Limiter, key string, cost int) ratelimit.Decision {
	t.Helper()
	decision, err := limiter.Allow(t.Context(), key, cost)
	testenv.OK(t, err)
	return decision
}

func TestOnEveryStore(t *testing.T) {
	statetest.Suite{
		"a cost is taken whole or not at all": func(t *testing.T, rdb redis.UniversalClient) {
			limiter := newLimiter(t, rdb, ratelimit.Limit{Rate: 1, Per: time.Hour, Burst: 5})
			for _, step := range []struct {
				cost, remaining int
				allowed         bool
			}{{0, 5, true}, {1, 4, true}, {3, 1, true}, {2, 1, false}, {1, 0, true}, {1, 0, false}, {0, 0, true}} {
				d := allow(t, limiter, "k", step.cost)
				testenv.Equal(t, fmt.Sprint("allowed at ", step), d.Allowed, step.allowed)
				testenv.Equal(t, fmt.Sprint("remaining at ", step), d.Remaining, step.remaining)
			}
			testenv.Equal(t, "hours until three", allow(t, limiter, "k", 3).RetryAfter.Round(time.Hour), 3*time.Hour)
			for _, cost := range []int{-1, 6} {
				_, err := limiter.Allow(t.Context(), "k", cost)
				testenv.Is(t, err, dlock.ErrInvalid)
			}
		},
		"a reset fills one caller's bucket": func(t *testing.T, rdb redis.UniversalClient) {
			limiter := newLimiter(t, rdb, ratelimit.Limit{Rate: 3, Per: time.Hour})
			allow(t, limiter, "li", 3)
			allow(t, limiter, "wang", 3)
			testenv.OK(t, errors.Join(limiter.Reset(t.Context(), "li"), limiter.Reset(t.Context(), "nobody")))
			testenv.Equal(t, "left to the one", allow(t, limiter, "li", 1).Remaining, 2)
			testenv.Equal(t, "left to the other", allow(t, limiter, "wang", 0).Remaining, 0)
		},
		"a full bucket gives exactly its burst, at any rate": func(t *testing.T, rdb redis.UniversalClient) {
			for rate := 1; rate <= 40; rate++ {
				limiter := newLimiter(t, rdb, ratelimit.Limit{Rate: rate, Burst: 5, Namespace: strconv.Itoa(rate)})
				testenv.Equal(t, fmt.Sprint("remaining at ", rate, "/s"), allow(t, limiter, "one", 1).Remaining, 4)
				testenv.Equal(t, fmt.Sprint("all is allowed at ", rate, "/s"), allow(t, limiter, "all", 5).Allowed, true)
			}
		},
		"keys and namespaces are kept apart": func(t *testing.T, rdb redis.UniversalClient) {
			for _, namespace := range []string{"", "other"} {
				limiter := newLimiter(t, rdb, ratelimit.Limit{Rate: 1, Per: time.Hour, Namespace: namespace})
				for _, key := range []string{"", "a", "A", "{a}", "a\x00", "茶"} {
					testenv.Equal(t, "the first call for "+key, allow(t, limiter, key, 1).Allowed, true)
					testenv.Equal(t, "the second", allow(t, limiter, key, 1).Allowed, false)
				}
			}
		},
		"instances share a bucket": func(t *testing.T, rdb redis.UniversalClient) {
			limit := ratelimit.Limit{Rate: 1, Per: time.Hour, Burst: 30}
			instances := []*ratelimit.Limiter{newLimiter(t, rdb, limit)}
			if rdb != nil {
				instances = append(instances, newLimiter(t, rdb, limit))
			}
			var allowed atomic.Int32
			var calls parallel.Group
			for i := range 100 {
				calls.Go(func() {
					if d, err := instances[i%len(instances)].Allow(t.Context(), "k", 1); err == nil && d.Allowed {
						allowed.Add(1)
					}
				})
			}
			calls.Wait()
			testenv.Equal(t, "calls allowed", allowed.Load(), 30)
		},
		"a retry is refused just before RetryAfter and admitted after": func(t *testing.T, rdb redis.UniversalClient) {
			limiter := newLimiter(t, rdb, ratelimit.Limit{Rate: 1, Per: 2 * time.Second})
			allow(t, limiter, "k", 1)
			asked := time.Now()
			wait := allow(t, limiter, "k", 1).RetryAfter
			answered := time.Now()

			time.Sleep(wait - 100*time.Millisecond)
			if !allow(t, limiter, "k", 1).Allowed {
				time.Sleep(time.Until(answered.Add(wait + time.Microsecond)))
				testenv.Equal(t, "allowed afterwards", allow(t, limiter, "k", 1).Allowed, true)
			} else if time.Since(asked) < wait { // a slow machine may have come late
				t.Errorf("allowed after %v of %v", time.Since(asked), wait)
			}
		},
		"an idle bucket saves up no more than its burst": func(t *testing.T, rdb redis.UniversalClient) {
			limiter := newLimiter(t, rdb, ratelimit.Limit{Rate: 100, Burst: 2})
			allow(t, limiter, "k", 2)
			time.Sleep(200 * time.Millisecond)
			testenv.Equal(t, "the decision", allow(t, limiter, "k", 0), ratelimit.Decision{Allowed: true, Remaining: 2})
		},
	}.Run(t)
}

func TestCutConnectionsLeaveNoKeyWithoutATTL(t *testing.T) {
	link := statetest.NewLink(t)
	limiter := newLimiter(t, link.Proxied, ratelimit.Limit{Rate: 200, Burst: 2})
	var mu sync.Mutex
	dice := rand.New(rand.NewPCG(1, 2))
	link.Apply(func(c *testenv.Chunk) bool {
		mu.Lock()
		defer mu.Unlock()
		return dice.IntN(12) > 0 || testenv.Sever(c)
	})
	for i := range 200 {
		if _, err := limiter.Allow(t.Context(), strconv.Itoa(i%3), 1); err != nil {
			testenv.Is(t, err, dlock.ErrUnavailable)
		}
	}
	link.Apply(nil)
	testenv.Await(t, "every key has expired", func() bool { return len(link.Keys(t)) == 0 })
	testenv.Equal(t, "allowed", allow(t, limiter, "0", 2).Allowed, true)
}

func TestServerClockThatStepsBackBlocksNobody(t *testing.T) {
	link := statetest.NewLink(t)
	limiter := newLimiter(t, link.Direct, ratelimit.Limit{Rate: 20, Burst: 1000})
	allow(t, limiter, "k", 1000)
	tomorrow := time.Now().Add(24 * time.Hour).UnixMicro()
	testenv.OK(t, link.Direct.Set(t.Context(), link.Keys(t)[0], fmt.Sprint("dlock1 0 ", tomorrow), 24*time.Hour).Err())

	testenv.Equal(t, "allowed at once", allow(t, limiter, "k", 1).Allowed, false)
	testenv.Await(t, "a call is allowed", func() bool { return allow(t, limiter, "k", 1).Allowed })
}

func TestSilentRedisIsAnOutageAndNoRefusal(t *testing.T) {
	link := statetest.NewLink(t)
	link.Cut()
	_, err := newLimiter(t, link.Proxied, ratelimit.Limit{Rate: 1, Timeout: 50 * time.Millisecond}).Allow(t.Context(), "k", 1)
	testenv.Is(t, err, dlock.ErrUnavailable)
	testenv.Contains(t, err.Error(), "has not answered in 50ms")
}

func TestBadLimitNamesTheCause(t *testing.T) {
	for cause, limit := range map[string]ratelimit.Limit{
		`the name ""`:     {Rate: 1},
		`the name "a\r"`:  {Name: "a\r", Rate: 1},
		"a rate of 0":     {Name: "a"},
		"a burst of -1":   {Name: "a", Rate: 1, Burst: -1},
		"is a unit missi": {Name: "a", Rate: 1, Per: 60},
		"ten years":       {Name: "a", Rate: 1, Per: time.Hour, Burst: 1e9},
	} {
		_, err := ratelimit.NewMemory(limit)
		testenv.Is(t, err, dlock.ErrInvalid)
		testenv.Contains(t, err.Error(), cause)
	}
	_, err := ratelimit.NewRedis((*redis.Client)(nil), ratelimit.Limit{Name: "a", Rate: 1})
	testenv.Is(t, err, dlock.ErrInvalid)
	ring := redis.NewRing(&redis.RingOptions{})
	defer ring.Close()
	_, err = ratelimit.NewRedis(ring, ratelimit.Limit{Name: "a", Rate: 1})
	testenv.Is(t, err, errors.ErrUnsupported)
}
