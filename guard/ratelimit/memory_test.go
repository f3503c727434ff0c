// The race detector would make this take half a minute of both cores, and starve the other packages' timed tests.
//go:build !race

package ratelimit_test

import (
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/guard/ratelimit"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/fakeclock"
)

func liveHeap() int {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// Not parallel: it measures the heap.
func TestMemoryIsBoundedAndGivenBack(t *testing.T) {
	const most = 1 << 20
	fakeclock.Test(t, func(t *testing.T) {
		limiter, before := newLimiter(t, nil, ratelimit.Limit{Rate: 1, Per: time.Minute}), liveHeap()
		for i := range most {
			if d, err := limiter.Allow(t.Context(), strconv.Itoa(i), 1); !d.Allowed {
				t.Fatalf("caller %d was refused: %v", i, err)
			}
		}
		perCaller := (liveHeap() - before) / most
		testenv.Equal(t, strconv.Itoa(perCaller)+" bytes a caller are at most 150", perCaller <= 150, true)

		_, err := limiter.Allow(t.Context(), "one more", 1)
		testenv.Is(t, err, dlock.ErrUnavailable)
		testenv.Contains(t, err.Error(), "1048576 buckets")
		testenv.Equal(t, "a known caller is allowed again", allow(t, limiter, "0", 1).Allowed, false)

		time.Sleep(2 * time.Minute)
		testenv.Equal(t, "the memory has been given back", liveHeap()-before < most, true)
		testenv.Equal(t, "a new caller is allowed", allow(t, limiter, "one more", 1).Allowed, true)
		time.Sleep(3 * time.Minute)
	})
}
