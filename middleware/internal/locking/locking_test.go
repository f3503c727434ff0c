package locking_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/internal/parallel"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/fakeclock"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/memtest"
	"github.com/go-dlock/dlock/middleware/problem"
)

func TestHandlerHoldsItsKeyAndCanReenter(t *testing.T) {
	run(t, func(r *rig) {
		response := r.put(setup{}, "", func(w http.ResponseWriter, req *http.Request) {
			locktest.WantBusy(r, r.rival.RWMutex("item:7").Reader())
			locktest.WantFree(r, r.rival.Mutex("item:8"))
			testenv.OK(r, r.client.Mutex("item:7").TryDo(req.Context(), func(context.Context) error { return nil }))
			w.WriteHeader(http.StatusCreated)
		})
		testenv.Equal(r, "status", response.StatusCode, http.StatusCreated)
		locktest.WantFree(r, r.rival.Mutex("item:7"))
	})
}

func TestOnlyGetAndHeadShareAndOnlyUnderReadWrite(t *testing.T) {
	run(t, func(r *rig) {
		for _, row := range []struct {
			readWrite bool
			method    string
			took      time.Duration
		}{
			{true, http.MethodGet, time.Second},
			{true, http.MethodHead, time.Second},
			{true, http.MethodPost, 3 * time.Second},
			{true, http.MethodOptions, 3 * time.Second},
			{false, http.MethodGet, 3 * time.Second},
		} {
			router := r.mount(r, setup{readWrite: row.readWrite}, func(http.ResponseWriter, *http.Request) { time.Sleep(time.Second) })
			start := time.Now()
			var requests parallel.Group
			for range 3 {
				requests.Go(func() { send(r.Context(), router, row.method, "") })
			}
			requests.Wait()
			testenv.Equal(r, fmt.Sprint("three requests of ", row), time.Since(start), row.took)
		}
	})
}

func TestBusyLockIs409AfterTheWait(t *testing.T) {
	run(t, func(r *rig) {
		locktest.Take(r, r.rival.Mutex("item:7"))
		minute := time.Minute
		for want, wait := range map[time.Duration]*time.Duration{3 * time.Second: nil, time.Minute: &minute, 0: new(time.Duration)} {
			start := time.Now()
			response := r.put(setup{wait: wait}, "", r.mustNotRun)
			r.wantProblem(response, http.StatusConflict, problem.TypeBusy)
			testenv.Equal(r, "Retry-After", response.Header.Get("Retry-After"), "1")
			testenv.Equal(r, "the wait", time.Since(start), want)
		}
	})
}

func TestRequestBeyondMaxWaitersIs409AtOnce(t *testing.T) {
	run(t, func(r *rig) {
		locktest.Take(r, r.rival.Mutex("item:7"))
		locktest.Wait(r.Context(), r.rival.Mutex("item:7"))
		fakeclock.Wait()
		for most, want := range map[int]time.Duration{1: 0, 2: 3 * time.Second} {
			start := time.Now()
			r.wantProblem(r.put(setup{maxWaiters: most}, "", r.mustNotRun), http.StatusConflict, problem.TypeBusy)
			testenv.Equal(r, "the wait", time.Since(start), want)
		}
	})
}

func TestResponseWaitsForTheReleaseOnlyWhereThatMatters(t *testing.T) {
	run(t, func(r *rig) {
		const release = 100 * time.Millisecond
		r.store.Divert(memtest.Release, func(_ string, call func() error) error {
			time.Sleep(release)
			return call()
		})
		answer := func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "sold") }
		for name, row := range map[string]struct {
			setup
			handler http.HandlerFunc
			want    time.Duration
		}{
			"a response that has started":     {setup{}, answer, 0},
			"one that a loss would replace":   {setup{}, answerOK, release},
			"a route whose requests only try": {setup{wait: new(time.Duration)}, answer, release},
		} {
			start := time.Now()
			r.put(row.setup, "", row.handler)
			testenv.Equal(r, name, time.Since(start), row.want)
			time.Sleep(2 * release)
			locktest.WantFree(r, r.rival.Mutex("item:7"))
		}
	})
}

func TestOutageIs503AndNamesNoServer(t *testing.T) {
	run(t, func(r *rig) {
		r.store.Divert(memtest.Acquire, memtest.Fail(fmt.Errorf("%w: dial redis.internal", dlock.ErrUnavailable)))
		detail := r.wantProblem(r.put(setup{}, "", r.mustNotRun), http.StatusServiceUnavailable, problem.TypeUnavailable)
		testenv.Equal(r, "the server is named", strings.Contains(detail, "redis.internal"), false)
		testenv.Contains(r, r.log.String(), "path=/items/7", "redis.internal")

		testenv.OK(r, r.client.Close())
		r.wantProblem(r.put(setup{}, "", r.mustNotRun), http.StatusServiceUnavailable, problem.TypeShuttingDown)
	})
}

func TestCallerThatLeavesWhileWaitingIsNotServed(t *testing.T) {
	run(t, func(r *rig) {
		locktest.Take(r, r.rival.Mutex("item:7"))
		ctx, leave := context.WithCancel(r.Context())
		time.AfterFunc(time.Second, leave)
		response := send(ctx, r.mount(r, setup{}, r.mustNotRun), http.MethodPut, "")
		r.wantProblem(response, http.StatusServiceUnavailable, problem.TypeCancelled)
	})
}

func TestLockIsHeldUntilTheHandlerEndsThoughTheCallerLeft(t *testing.T) {
	run(t, func(r *rig) {
		ctx, leave := context.WithCancel(r.Context())
		router := r.mount(r, setup{}, func(_ http.ResponseWriter, req *http.Request) {
			leave()
			testenv.Is(r, req.Context().Err(), context.Canceled)
			time.Sleep(time.Minute)
			locktest.WantBusy(r, r.rival.Mutex("item:7"))
		})
		testenv.Equal(r, "status", send(ctx, router, http.MethodPut, "").StatusCode, http.StatusOK)
		locktest.WantFree(r, r.rival.Mutex("item:7"))
	})
}

func TestPanicReleasesTheLock(t *testing.T) {
	run(t, func(r *rig) {
		defer func() {
			testenv.Equal(r, "the panic", fmt.Sprint(recover()), "boom")
			locktest.WantFree(r, r.rival.Mutex("item:7"))
		}()
		r.put(setup{}, "", func(http.ResponseWriter, *http.Request) { panic("boom") })
	})
}

func TestLossReplacesAResponseThatHasNotStarted(t *testing.T) {
	run(t, func(r *rig) {
		r.store.Divert(memtest.Renew, memtest.Fail(dlock.ErrLost))
		answers := []func(http.ResponseWriter){
			func(http.ResponseWriter) {},
			func(w http.ResponseWriter) { w.WriteHeader(http.StatusNoContent) },
			func(w http.ResponseWriter) { http.Error(w, "context canceled", http.StatusInternalServerError) },
			func(w http.ResponseWriter) { _, _ = io.WriteString(w, "sold") },
			func(w http.ResponseWriter) { _ = http.NewResponseController(w).Flush() },
		}
		for _, answer := range answers {
			response := r.put(setup{}, "", func(w http.ResponseWriter, req *http.Request) {
				w.Header().Set("Location", "/orders/1")
				<-req.Context().Done()
				testenv.Is(r, context.Cause(req.Context()), dlock.ErrLost)
				answer(w)
			})
			r.wantProblem(response, http.StatusServiceUnavailable, problem.TypeLost)
			testenv.Equal(r, "Location", response.Header.Get("Location"), "")
			testenv.Equal(r, "X-Request-Id", response.Header.Get("X-Request-Id"), "set by earlier middleware")
		}
		testenv.Equal(r, "losses logged", r.log.Count(`lost its lock" method=PUT path=/items/7`), len(answers))
	})
}

func TestLossLeavesAResponseThatHasStarted(t *testing.T) {
	run(t, func(r *rig) {
		response := r.put(setup{lockOptions: []dlock.Option{dlock.WithMaxHold(time.Second)}}, "", func(w http.ResponseWriter, req *http.Request) {
			_, _ = io.WriteString(w, "one, ")
			<-req.Context().Done()
			_, _ = io.WriteString(w, "two")
		})
		testenv.Equal(r, "status", response.StatusCode, http.StatusOK)
		testenv.Equal(r, "body", r.body(response), "one, two")
		testenv.Contains(r, r.log.String(), "lost its lock")
	})
}

func TestHandlerReadsTheWholeBodyAfterTheKeyFunction(t *testing.T) {
	run(t, func(r *rig) {
		body := strings.Repeat("0123456789", 1000)
		for _, peek := range []int64{0, 7, 100} {
			key := func(req *http.Request) (string, error) {
				_, err := io.CopyN(io.Discard, req.Body, peek)
				return "k", errors.Join(err, req.Body.Close())
			}
			limit := int64(100)
			response := r.put(setup{key: key, bodyLimit: &limit}, body, func(w http.ResponseWriter, req *http.Request) {
				_, _ = io.Copy(w, req.Body)
			})
			testenv.Equal(r, "the body is whole", r.body(response) == body, true)
		}
	})
}

func TestKeyFunctionReadsOnlySoMuch(t *testing.T) {
	run(t, func(r *rig) {
		readAll := setup{key: func(req *http.Request) (string, error) {
			_, _ = io.ReadAll(req.Body)
			return "k", nil
		}}
		testenv.Equal(r, "status", r.put(readAll, strings.Repeat("x", 1<<20), answerOK).StatusCode, http.StatusOK)
		detail := r.wantProblem(r.put(readAll, strings.Repeat("x", 1<<20+1), r.mustNotRun), http.StatusRequestEntityTooLarge, problem.TypeBodyTooLarge)
		testenv.Contains(r, detail, "1048576")
	})
}

func TestBadKeyIs400WithItsCause(t *testing.T) {
	run(t, func(r *rig) {
		keyed := func(key string, err error) *http.Response {
			return r.put(setup{key: func(*http.Request) (string, error) { return key, err }}, "", r.mustNotRun)
		}
		for cause, response := range map[string]*http.Response{
			"sku is missing": keyed("k", errors.New("sku is missing")),
			"empty":          keyed("", nil),
			"2000 bytes":     keyed(strings.Repeat("k", 2000), nil),
		} {
			testenv.Contains(r, r.wantProblem(response, http.StatusBadRequest, problem.TypeBadKey), cause)
		}
		r.wantProblem(keyed("", &problem.Details{Type: "urn:shop:unknown", Status: http.StatusNotFound}), http.StatusNotFound, "urn:shop:unknown")
		r.wantProblem(keyed("", &problem.Details{}), http.StatusInternalServerError, problem.TypeMisconfigured)
	})
}

func TestMistakeInTheSetUpIs500AndLogged(t *testing.T) {
	negative, minusOne := -time.Second, int64(-1)
	run(t, func(r *rig) {
		locktest.Take(r, r.rival.Semaphore("item:7", 2))
		for cause, s := range map[string]setup{
			"sku":                  {param: "sku"},
			"unit missing":         {lockOptions: []dlock.Option{dlock.WithTTL(10)}},
			"wait of -1s":          {wait: &negative},
			"body limit of -1":     {bodyLimit: &minusOne},
			"another kind of lock": {},
		} {
			r.wantProblem(r.put(s, "", r.mustNotRun), http.StatusInternalServerError, problem.TypeMisconfigured)
			testenv.Contains(r, r.log.String(), cause)
		}
	})
}

func TestErrorHandlerReplacesTheAnswer(t *testing.T) {
	run(t, func(r *rig) {
		locktest.Take(r, r.rival.Mutex("item:7"))
		response := r.put(setup{refuse: func(w http.ResponseWriter, p *problem.Details) {
			_, _ = fmt.Fprintf(w, `{"code":%d,"busy":%t}`, p.Status, errors.Is(p, dlock.ErrBusy))
		}}, "", r.mustNotRun)
		testenv.Equal(r, "status", response.StatusCode, http.StatusOK)
		testenv.Equal(r, "body", r.body(response), `{"code":409,"busy":true}`)
	})
}
