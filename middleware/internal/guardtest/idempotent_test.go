package guardtest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/guard/idempotency"
	"github.com/go-dlock/dlock/guard/ratelimit"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/memtest"
	"github.com/go-dlock/dlock/internal/testenv/redistest"
	"github.com/go-dlock/dlock/middleware/problem"
)

const (
	key      = "Idempotency-Key: k"
	replayed = "Idempotent-Replayed"
)

func TestKeyIsQuotedOrBare(t *testing.T) {
	run(t, func(r *rig) {
		r.mount(nil, r.idempotent(r.store(), keyRequired))
		for i, forms := range [][2]string{{`"k"`, `k`}, {`K`, ` "K" `}, {`"a \"b\" \\"`, `a "b" \`}, {strings.Repeat("x", 255), `"` + strings.Repeat("x", 255) + `"`}} {
			r.post("", "Idempotency-Key: "+forms[0]).is(http.StatusOK, fmt.Sprint("run ", i+1)).has(replayed)
			r.post("", "Idempotency-Key: "+forms[1]).is(http.StatusOK, fmt.Sprint("run ", i+1)).has(replayed, "true")
		}
		for _, bad := range []string{``, `""`, `"open`, `"a"b"`, `"a\n"`, `"a", "b"`, `茶`, "a\x7f", strings.Repeat("x", 256)} {
			r.post("", "Idempotency-Key: "+bad).isProblem(http.StatusBadRequest, problem.TypeBadIdempotencyKey)
		}
		r.post("").isProblem(http.StatusBadRequest, problem.TypeBadIdempotencyKey)
		r.post("", key, key).isProblem(http.StatusBadRequest, problem.TypeBadIdempotencyKey)
		r.serve(newRequest("GET /orders", "")).is(http.StatusOK, "run 5")
	})
}

func TestRequestsWithoutAKeyAndReadsRunEveryTime(t *testing.T) {
	run(t, func(r *rig) {
		r.mount(nil, r.idempotent(r.store()))
		for range 2 {
			r.post("")
			r.serve(newRequest("GET /orders", "", key))
		}
		testenv.Equal(r, "runs", r.runs.Load(), 4)
	})
}

func TestChangedPayloadIsRefusedAndRoutesAndUsersAreKeptApart(t *testing.T) {
	run(t, func(r *rig) {
		r.mount(nil, r.idempotent(r.store()))
		r.post("body", key).is(http.StatusOK, "run 1")
		r.post("Body", key).isProblem(http.StatusUnprocessableEntity, problem.TypeKeyReused)
		r.serve(newRequest("POST /orders?n=2", "body", key)).isProblem(http.StatusUnprocessableEntity, problem.TypeKeyReused)
		r.serve(newRequest("POST /refunds", "body", key)).is(http.StatusOK, "run 2")
		r.serve(newRequest("PATCH /orders", "body", key)).is(http.StatusOK, "run 3")
		r.post("body", key, "Peer: 192.0.2.9:1").is(http.StatusOK, "run 4")
		r.post("body", key).is(http.StatusOK, "run 1")

		r.mount(nil, r.idempotent(r.store(), caller(byUser)))
		r.post("body", key, "User: a").is(http.StatusOK, "run 5")
		r.post("body", key, "User: b").is(http.StatusOK, "run 6")
		r.post("body", key, "User: a", "Peer: 192.0.2.9:1").is(http.StatusOK, "run 5")
	})
}

func TestRepeatIs409HoweverLongTheFirstRuns(t *testing.T) {
	run(t, func(r *rig) {
		r.mount(func(w http.ResponseWriter, req *http.Request) {
			for range 10 {
				time.Sleep(time.Minute)
				r.post("body", key).isProblem(http.StatusConflict, problem.TypeInFlight).has("Retry-After", "1")
			}
			echo(w, req)
		}, r.idempotent(r.store()))
		r.post("body", key).is(http.StatusOK, "body")
		r.post("body", key).is(http.StatusOK, "body").has(replayed, "true")
	})
}

func TestRefusalBeforeTheHandlerLeavesTheKeyUsable(t *testing.T) {
	run(t, func(r *rig) {
		locks := memtest.NewStore()
		client := locktest.NewClient(r, locks, dlock.Config{})
		// In an envelope, nothing about the response says that it is a refusal.
		r.mount(nil, r.idempotent(r.store()), r.rateLimit(r.limiter(ratelimit.Limit{Rate: 2, Per: time.Hour}), envelope), r.lock(client, envelope))
		for status, cause := range map[int]error{http.StatusConflict: dlock.ErrBusy, http.StatusServiceUnavailable: dlock.ErrUnavailable} {
			locks.Divert(memtest.Acquire, memtest.Fail(cause))
			r.post("", key).is(http.StatusOK, fmt.Sprint("code ", status))
		}
		locks.Divert(memtest.Acquire, nil)
		r.post("", key).is(http.StatusOK, "code 429")
		time.Sleep(time.Hour)
		r.post("", key).is(http.StatusOK, "run 1")
		r.post("", key).is(http.StatusOK, "run 1").has("RateLimit")
	})
}

func TestOnlyAnAnswerThatInvitesARetryIsNotKept(t *testing.T) {
	run(t, func(r *rig) {
		for _, row := range []struct {
			status     int
			retryAfter []string
			runs       int32
		}{{429, nil, 2}, {503, []string{"1"}, 2}, {503, nil, 1}, {500, nil, 1}, {404, nil, 1}, {202, []string{"1"}, 1}, {204, nil, 1}} {
			r.runs.Store(0)
			r.mount(func(w http.ResponseWriter, _ *http.Request) {
				w.Header()["Retry-After"] = row.retryAfter
				w.WriteHeader(row.status)
			}, r.idempotent(r.store()))
			r.post("", key).is(row.status, "")
			r.post("", key).is(row.status, "")
			testenv.Equal(r, fmt.Sprint("runs of ", row), r.runs.Load(), row.runs)
		}
	})
}

func TestHandlerThatLostItsLockDoesNotRunAgain(t *testing.T) {
	run(t, func(r *rig) {
		for _, lockFirst := range []bool{false, true} {
			r.runs.Store(0)
			locks := memtest.NewStore()
			locks.Divert(memtest.Renew, memtest.Fail(dlock.ErrLost))
			layers := []layer{r.idempotent(r.store()), r.lock(locktest.NewClient(r, locks, dlock.Config{}))}
			if lockFirst {
				layers[0], layers[1] = layers[1], layers[0]
			}
			r.mount(func(_ http.ResponseWriter, req *http.Request) { <-req.Context().Done() }, layers...)
			r.post("", key).isProblem(http.StatusServiceUnavailable, problem.TypeLost)
			r.post("", key).has(replayed, "true")
			testenv.Equal(r, "runs", r.runs.Load(), 1)
		}
	})
}

func TestPanicLeavesTheKeyUsableAfterATTL(t *testing.T) {
	run(t, func(r *rig) {
		r.mount(func(http.ResponseWriter, *http.Request) {
			if r.runs.Load() == 1 {
				panic("crash")
			}
		}, r.idempotent(r.store()))
		func() {
			defer func() { testenv.Equal(r, "the panic got out", recover() != nil, true) }()
			r.post("", key)
		}()
		time.Sleep(9 * time.Second)
		r.post("", key).isProblem(http.StatusConflict, problem.TypeInFlight)
		time.Sleep(time.Second)
		r.post("", key).is(http.StatusOK, "")
	})
}

func TestBodyThatIsTooLargeOrBreaksOffRunsNothing(t *testing.T) {
	run(t, func(r *rig) {
		r.mount(echo, r.idempotent(r.store(), bodyLimit(4)))
		r.post("12345", key).isProblem(http.StatusRequestEntityTooLarge, problem.TypeBodyTooLarge)
		chunked := newRequest("POST /orders", "12345", key)
		chunked.ContentLength = -1
		r.serve(chunked).isProblem(http.StatusRequestEntityTooLarge, problem.TypeBodyTooLarge)
		chunked.Body = io.NopCloser(iotest.ErrReader(errors.New("reset")))
		r.serve(chunked).isProblem(http.StatusBadRequest, problem.TypeBodyUnreadable)
		r.post("1234", key).is(http.StatusOK, "1234")
		r.post("12345").is(http.StatusOK, "12345")
	})
}

func TestHandlerKeepsItsDeadline(t *testing.T) {
	run(t, func(r *rig) {
		r.mount(func(_ http.ResponseWriter, req *http.Request) { <-req.Context().Done() }, r.idempotent(r.store()))
		ctx, cancel := context.WithTimeout(r.Context(), time.Minute)
		defer cancel()
		began := time.Now()
		r.serve(newRequest("POST /", "", key).WithContext(ctx))
		testenv.Equal(r, "it took", time.Since(began), time.Minute)
	})
}

func TestStoredResponseIsReadAndAnOutageRunsNothing(t *testing.T) {
	runLive(t, func(r *rig) {
		server := redistest.Start(r)
		rdb := server.Client(r)
		store, err := idempotency.NewRedis(rdb, nil)
		testenv.OK(r, err)
		r.mount(nil, r.idempotent(store))
		const record = "dlock1 done 6KJmaU_KuCAj-tYhjpvlkw 201 Location=%2Forders%2F7\nplaced"
		testenv.OK(r, rdb.Set(r.Context(), "dlock:idempotency:zXo8m5NlWnJowEgEWhVFcw", record, 0).Err())
		r.post("body", key).is(http.StatusCreated, "placed").has("Location", "/orders/7")

		testenv.OK(r, rdb.Close())
		r.post("body", key).isProblem(http.StatusServiceUnavailable, problem.TypeUnavailable)
		testenv.Equal(r, "runs", r.runs.Load(), 0)
	})
}
