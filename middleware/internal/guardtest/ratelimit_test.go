package guardtest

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
	"github.com/go-dlock/dlock/driver/dlockmem"
	"github.com/go-dlock/dlock/guard/ratelimit"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/memtest"
	"github.com/go-dlock/dlock/internal/testenv/redistest"
	"github.com/go-dlock/dlock/middleware/dlockgin"
	"github.com/go-dlock/dlock/middleware/dlockhttp"
	"github.com/go-dlock/dlock/middleware/problem"
)

var onceAnHour = ratelimit.Limit{Rate: 1, Per: time.Hour}

func TestRetryIsRefusedJustBeforeRetryAfterAndAdmittedAtIt(t *testing.T) {
	run(t, func(r *rig) {
		r.mount(nil, r.rateLimit(r.limiter(ratelimit.Limit{Rate: 24, Per: time.Minute, Burst: 2})))
		r.post("").is(http.StatusOK, "run 1").has("RateLimit-Policy", `"api";q=24;w=60`).has("RateLimit", `"api";r=1;t=3`)
		r.post("").is(http.StatusOK, "run 2").has("Retry-After")
		r.post("").isProblem(http.StatusTooManyRequests, problem.TypeRateLimited).has("Retry-After", "3").has("RateLimit", `"api";r=0;t=3`)
		time.Sleep(2 * time.Second)
		r.post("").isProblem(http.StatusTooManyRequests, problem.TypeRateLimited).has("Retry-After", "1")
		time.Sleep(time.Second)
		r.post("").is(http.StatusOK, "run 3")
	})
}

func TestEachOfSeveralLimitsIsAnnounced(t *testing.T) {
	run(t, func(r *rig) {
		r.mount(nil, r.rateLimit(r.limiter(ratelimit.Limit{Rate: 1, Per: 100 * time.Millisecond})), r.rateLimit(r.limiter(onceAnHour)))
		r.post("").has("RateLimit-Policy", `"api";q=10;w=1`, `"api";q=1;w=3600`)
	})
}

func TestWhoSharesABucket(t *testing.T) {
	const xff, viaProxy = "X-Forwarded-For: ", "Peer: 10.0.0.1:1|"
	for name, row := range map[string]struct {
		first, second string
		shared        bool
	}{
		"two connections":            {"Peer: 192.0.2.1:1", "Peer: 192.0.2.1:2", true},
		"two peers":                  {"Peer: 192.0.2.1:1", "Peer: 192.0.2.2:1", false},
		"IPv4 on an IPv6 socket":     {"Peer: 192.0.2.1:1", "Peer: [::ffff:192.0.2.1]:1", true},
		"one IPv6 network":           {"Peer: [2001:db8:1:1::1]:1", "Peer: [2001:db8:1:1:ffff::2]:1", true},
		"two IPv6 networks":          {"Peer: [2001:db8:1:1::1]:1", "Peer: [2001:db8:1:2::1]:1", false},
		"a forwarded IPv6 network":   {viaProxy + xff + "2001:db8:1:1::1", viaProxy + xff + "2001:db8:1:1::2", true},
		"two peers behind NAT64":     {"Peer: [64:ff9b::192.0.2.1]:1", "Peer: [64:ff9b::192.0.2.2]:1", false},
		"an untrusted peer's word":   {xff + "198.51.100.1", xff + "198.51.100.2|X-Real-IP: 198.51.100.3", true},
		"two users of a proxy":       {viaProxy + xff + "198.51.100.1", viaProxy + xff + "198.51.100.2", false},
		"one user of two proxies":    {viaProxy + xff + "198.51.100.1", "Peer: [2001:db8::1]:1|" + xff + "198.51.100.1", true},
		"two users of a chain":       {viaProxy + xff + "198.51.100.1, 10.9.9.9", viaProxy + xff + "198.51.100.2,10.9.9.9", false},
		"what the user sent":         {viaProxy + xff + "1.1.1.1, 198.51.100.1", viaProxy + xff + "x, 10.0.0.7, 198.51.100.1", true},
		"a line that the user sent":  {viaProxy + xff + "1.1.1.1|" + xff + "198.51.100.1", viaProxy + xff + "2.2.2.2|" + xff + "198.51.100.1", true},
		"forwarded ports":            {viaProxy + xff + "198.51.100.1:1", viaProxy + xff + "198.51.100.1:2", true},
		"forwarded IPv6":             {viaProxy + xff + "[2001:DB8::7]:1", viaProxy + xff + "2001:db8:0::7", true},
		"two forwarded with ports":   {viaProxy + xff + "198.51.100.1:1", viaProxy + xff + "198.51.100.2:1", false},
		"a hop that is no address":   {viaProxy + xff + "1.1.1.1, unknown", viaProxy + xff + "2.2.2.2, other", true},
		"two users of a Unix socket": {"Peer: @|" + xff + "198.51.100.1", "Peer: @|" + xff + "198.51.100.2", false},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(r *rig) {
				r.mount(nil, r.rateLimit(r.limiter(onceAnHour), proxies("10.0.0.0/8", " 2001:db8::1", "unix")))
				r.post("", strings.Split(row.first, "|")...).is(http.StatusOK, "run 1")
				testenv.Equal(r, "the second was refused", r.post("", strings.Split(row.second, "|")...).Code == http.StatusTooManyRequests, row.shared)
			})
		})
	}
}

func TestByDefaultNoProxyIsTrusted(t *testing.T) {
	run(t, func(r *rig) {
		r.mount(nil, r.rateLimit(r.limiter(onceAnHour)))
		for _, peer := range []string{"Peer: 127.0.0.1:1", "Peer: @"} {
			testenv.Equal(r, "the first status", r.post("", peer, "X-Forwarded-For: 198.51.100.1").Code, http.StatusOK)
			r.post("", peer, "X-Forwarded-For: 198.51.100.2").isProblem(http.StatusTooManyRequests, problem.TypeRateLimited)
		}
	})
}

func byUser(r *http.Request) (string, error) {
	switch user := r.Header.Get("User"); user {
	case "forged":
		return "", &problem.Details{Type: "about:blank", Status: http.StatusUnauthorized}
	case "garbled":
		return "", errors.New("garbled")
	default:
		return user, nil
	}
}

func TestCallerFunctionChoosesTheBucket(t *testing.T) {
	run(t, func(r *rig) {
		r.mount(nil, r.rateLimit(r.limiter(onceAnHour), caller(byUser)))
		r.post("", "User: a").is(http.StatusOK, "run 1")
		r.post("", "User: a", "Peer: 192.0.2.9:1").isProblem(http.StatusTooManyRequests, problem.TypeRateLimited)
		r.post("", "User: forged").isProblem(http.StatusUnauthorized, "about:blank")
		r.post("", "User: garbled").isProblem(http.StatusBadRequest, problem.TypeBadCaller)
		r.post("").isProblem(http.StatusBadRequest, problem.TypeBadCaller)
		testenv.Equal(r, "the log", r.log.String(), "")
		r.post("", "User: b").is(http.StatusOK, "run 2")
	})
}

func TestCostMayComeFromTheBody(t *testing.T) {
	run(t, func(r *rig) {
		byLength := cost(func(req *http.Request) (int, error) {
			body, err := io.ReadAll(req.Body)
			return len(body), err
		})
		r.mount(echo, r.rateLimit(r.limiter(ratelimit.Limit{Rate: 1, Burst: 5}), byLength))
		r.post("123456").isProblem(http.StatusBadRequest, problem.TypeBadCost)
		r.post("1234").is(http.StatusOK, "1234")
		r.post("1234").isProblem(http.StatusTooManyRequests, problem.TypeRateLimited).has("Retry-After", "3")
		r.post("1").is(http.StatusOK, "1")
	})
}

func echo(w http.ResponseWriter, req *http.Request) { _, _ = io.Copy(w, req.Body) }

func TestTheUserChoosesWhatAnOutageDoes(t *testing.T) {
	server := redistest.Start(t)
	server.Kill()
	limiter, err := ratelimit.NewRedis(server.Client(t), ratelimit.Limit{Name: "api", Rate: 1, Timeout: 20 * time.Millisecond})
	testenv.OK(t, err)
	runLive(t, func(r *rig) {
		r.mount(nil, r.rateLimit(limiter))
		r.post("").isProblem(http.StatusServiceUnavailable, problem.TypeUnavailable).has("Retry-After", "1")

		r.mount(nil, r.rateLimit(limiter, failOpen))
		gone, hangUp := context.WithCancel(r.Context())
		hangUp()
		r.serve(newRequest("POST /", "").WithContext(gone)).isProblem(http.StatusServiceUnavailable, problem.TypeCancelled)
		r.post("").is(http.StatusOK, "run 1").has("RateLimit")
		testenv.Contains(r, r.log.String(), "request refused", "admitted without a rate limit")
	})
}

func TestMistakeInTheSetUpIs500AndLogged(t *testing.T) {
	run(t, func(r *rig) {
		client, unfit := locktest.NewClient(r, dlockmem.New(), dlock.Config{}), memtest.NewStore()
		unfit.Divert(memtest.Acquire, memtest.Fail(fmt.Errorf("%w: a TTL would outlast the restart grace", dlock.ErrInvalid)))
		for cause, wrong := range map[string]layer{
			"limiter is nil":      r.rateLimit(nil, failOpen),
			"10.0.0.0/33":         r.rateLimit(r.limiter(onceAnHour), proxies("10.0.0.0/33")),
			"store is nil":        r.idempotent(nil),
			"negative":            r.idempotent(r.store(), bodyLimit(-1)),
			"unit missing":        r.debounce(0),
			"option is nil":       r.idempotent(r.store(), option{}),
			"client is nil":       r.lock(nil),
			"key function is nil": r.lockOn(client, nil, nil),
			"key is empty":        r.lockOn(client, dlockgin.Key(""), dlockhttp.Key("")),
			"are reserved":        r.lockOn(client, dlockgin.Key("dlock:k"), dlockhttp.Key("dlock:k")),
			"restart grace":       r.lock(locktest.NewClient(r, unfit, dlock.Config{})),
			"labels have":         r.lock(client, labelled(strings.Repeat("x", 5000))),
		} {
			r.mount(nil, wrong)
			r.post("").isProblem(http.StatusInternalServerError, problem.TypeMisconfigured)
			testenv.Contains(r, r.log.String(), cause)
		}
		testenv.Equal(r, "runs", r.runs.Load(), 0)
	})
}
