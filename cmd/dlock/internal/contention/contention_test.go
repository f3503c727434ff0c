package contention

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver/dlockmem"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/memtest"
)

var tenOnOneKey = Plan{Workers: 10, Keys: 1, Hold: 10 * time.Millisecond, Duration: 995 * time.Millisecond}

func TestFiguresAreThoseOfAFairQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := locktest.NewClient(t, dlockmem.New(), dlock.Config{})
		r := New(tenOnOneKey, []*dlock.Client{client}).Run(t.Context())
		testenv.Equal(t, "the figures", fmt.Sprintf("%.0f/s, %.0f %.0f %.0f ms, %.2f fair, %.2f busy", r.Throughput/10, r.P50, r.P99, r.Worst, r.Fairness, r.Busy),
			"10/s, 90 90 90 ms, 1.00 fair, 1.00 busy")
		testenv.Equal(t, "errors and overlaps", r.Errors+r.Overlaps, 0)
		page, err := client.List(t.Context(), dlock.Query{})
		testenv.OK(t, err)
		testenv.Equal(t, "locks left", len(page.Locks), 0)
	})
}

func TestHistogramKeepsItsGapsAndHasNoEmptyEnds(t *testing.T) {
	stats := newStats(1)
	testenv.Equal(t, "of nothing", fmt.Sprint(stats.histogram(), jain(stats.byWorker)), "[] 0")
	for _, micros := range []int{150, 200, 201, 9000} {
		stats.grant(0, time.Duration(micros)*time.Microsecond, 0, false)
	}
	testenv.Equal(t, "of four waits", fmt.Sprint(stats.histogram()), "[{0.2 2} {0.5 1} {1 0} {2 0} {5 0} {10 1}]")
}

func TestClientsThatDoNotExcludeEachOtherAreFoundOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		clients := []*dlock.Client{locktest.NewClient(t, dlockmem.New(), dlock.Config{}), locktest.NewClient(t, dlockmem.New(), dlock.Config{})}
		testenv.Equal(t, "there are overlaps", New(tenOnOneKey, clients).Run(t.Context()).Overlaps > 0, true)
	})
}

func TestOutageShowsAsErrorsAndInTheWorstWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := memtest.NewStore()
		ctx, interrupt := context.WithTimeout(t.Context(), 3*time.Second)
		defer interrupt()
		store.Divert(memtest.Acquire, func(string, func() error) error {
			<-ctx.Done()
			time.Sleep(time.Microsecond)
			return dlock.ErrUnavailable
		})
		r := New(Plan{Workers: 2, Keys: 5, Duration: time.Hour}, []*dlock.Client{locktest.NewClient(t, store, dlock.Config{})}).Run(ctx)
		testenv.Equal(t, "grants, errors, the worst wait and the time", fmt.Sprintf("%d %d %.0f %.0f", r.Grants, r.Errors, r.Worst, r.Took), "0 2 3000 3000")
	})
}
