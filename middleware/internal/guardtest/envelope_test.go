package guardtest

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver/dlockmem"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/memtest"
	"github.com/go-dlock/dlock/middleware/dlockgin"
	"github.com/go-dlock/dlock/middleware/dlockhttp"
	"github.com/go-dlock/dlock/middleware/problem"
)

func keepIf(keep func(int, http.Header, []byte) bool) option {
	return option{dlockgin.WithKeepIf(keep), dlockhttp.WithKeepIf(keep)}
}

var keepSuccesses = keepIf(func(_ int, _ http.Header, body []byte) bool { return string(body) == "code 0" })

func TestOptionDecidesWhatIsKept(t *testing.T) {
	run(t, func(r *rig) {
		for _, layers := range [][]layer{
			{r.idempotent(r.store(), keepSuccesses)},
			{r.debounce(time.Second, keepSuccesses)},
			{r.idempotent(r.store()), r.debounce(time.Second, keepSuccesses)},
			{r.idempotent(r.store(), keepSuccesses), compressing("gzip")},
		} {
			r.runs.Store(0)
			r.mount(func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, "code ", 2-r.runs.Load()) }, layers...)
			r.post("", key)
			r.post("", key).has(replayed)
			r.post("", key).is(http.StatusOK, "code 0").has(replayed, "true")
		}
	})
}

func TestLossIsKeptWhateverTheOptionSays(t *testing.T) {
	run(t, func(r *rig) {
		locks := dlockmem.New()
		r.mount(func(_ http.ResponseWriter, req *http.Request) {
			locks.Lose("k")
			<-req.Context().Done()
		}, r.idempotent(r.store(), keepSuccesses), r.lock(locktest.NewClient(r, locks, dlock.Config{}), envelope))
		r.post("", key).is(http.StatusOK, "code 503")
		r.post("", key).has(replayed, "true")
	})
}

func TestRefusalThatTheHandlerReportsIsNotKept(t *testing.T) {
	for name, row := range map[string]struct {
		cause  error
		status int
		again  bool // the handler then tries once more, and gets the lock
		runs   int32
	}{
		"busy":                           {dlock.ErrBusy, 200, false, 2},
		"busy, with a status of 400":     {dlock.ErrBusy, 400, false, 2},
		"an outage":                      {dlock.ErrUnavailable, 200, false, 2},
		"a deadlock":                     {dlock.ErrCycle, 200, false, 2},
		"a loss":                         {dlock.ErrLost, 200, false, 1},
		"busy, and then granted":         {dlock.ErrBusy, 200, true, 1},
		"busy, and created all the same": {dlock.ErrBusy, 201, false, 1},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(r *rig) {
				locks := memtest.NewStore()
				mutex := locktest.NewClient(r, locks, dlock.Config{}).Mutex("k")
				r.mount(func(w http.ResponseWriter, req *http.Request) {
					locks.Divert(memtest.Acquire, memtest.Fail(row.cause))
					_, err := mutex.TryLock(req.Context())
					testenv.Is(r, problem.ForLock(fmt.Errorf("selling: %w", err)), row.cause)
					if row.again {
						locks.Divert(memtest.Acquire, nil)
						testenv.OK(r, mutex.Do(req.Context(), func(context.Context) error { return nil }))
					}
					w.WriteHeader(row.status)
				}, r.idempotent(r.store()), r.debounce(time.Second))
				r.post("", key)
				r.post("", key)
				testenv.Equal(r, "runs", r.runs.Load(), row.runs)
			})
		})
	}
}

func TestRefusalOfACallWithGinsContextIsNotKept(t *testing.T) {
	r, router := &rig{T: t}, gin.New()
	r.router = router
	mutex := locktest.NewClient(t, dlockmem.New(), dlock.Config{}).Mutex("k")
	router.POST("/orders", r.idempotent(r.store()).gin, func(c *gin.Context) {
		if _, err := mutex.TryLock(c); err != nil {
			c.String(http.StatusOK, "code %d", problem.ForLock(err).Status)
		}
	})
	rival := locktest.Take(t, mutex)
	r.post("", key).is(http.StatusOK, "code 409")
	testenv.OK(t, rival.Unlock())
	r.post("", key).is(http.StatusOK, "")
}

func TestRefusedRequestLearnsWhoHasTheLock(t *testing.T) {
	run(t, func(r *rig) {
		whoHasIt := func(w io.Writer, p *problem.Details) {
			_, _ = fmt.Fprint(w, dlock.HolderOf(p).Labels["user"], " has it")
		}
		r.mount(func(http.ResponseWriter, *http.Request) {
			r.post("", "User: Wang").is(http.StatusOK, "Li has it")
		}, r.lock(locktest.NewClient(r, dlockmem.New(), dlock.Config{}), labelled(""), option{
			dlockgin.WithErrorHandler(func(c *gin.Context, p *problem.Details) { whoHasIt(c.Writer, p) }),
			dlockhttp.WithErrorHandler(func(w http.ResponseWriter, _ *http.Request, p *problem.Details) { whoHasIt(w, p) }),
		}))
		r.post("", "User: Li")
		testenv.Equal(r, "runs", r.runs.Load(), 1)
	})
}
