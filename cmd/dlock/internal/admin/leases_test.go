package admin_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/cmd/dlock/internal/access"
	"github.com/go-dlock/dlock/cmd/dlock/internal/admin"
	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/memtest"
	"github.com/go-dlock/dlock/internal/testenv/redistest"
	"github.com/go-dlock/dlock/internal/testenv/sqltest"
)

type lease struct {
	Ticket dlock.Ticket
	Token  int64
}

func (l lease) body() string { return `{"ticket":"` + string(l.Ticket) + `"}` }

const acquire, renew, release = "POST /leases", "POST /leases/renew", "POST /leases/release"

// leaseOn returns the body of a request for key, with more fields such as `,"limit":2`.
func leaseOn(key, more string) string { return fmt.Sprintf(`{"key":%q,"ttl_ms":600000%s}`, key, more) }

func (in instance) lease(key, more string) lease {
	in.Helper()
	return decode[lease](in, in.want(http.StatusCreated, acquire, leaseOn(key, more)))
}

func (d *deployment) library() *dlock.Client {
	return locktest.NewClient(d, d.locks.Memory, dlock.Config{})
}

func leaseWorksOnAnyInstance(d *deployment) {
	a, b, library := d.start(), d.start(), d.library()
	held := a.lease("k", `,"identity":"etl.py","labels":{"run":"7"}`)
	testenv.Contains(d, b.want(http.StatusConflict, acquire, leaseOn("k", `,"wait_ms":1`)), "lock-busy")
	testenv.Contains(d, b.want(http.StatusConflict, acquire, leaseOn("k", `,"limit":2`)), "lock-conflict", "a mutex")
	testenv.Equal(d, "the renewal", b.want(http.StatusOK, renew, held.body()), `{"ttl_ms":600000}`)
	resumed := locktest.Resume(d, library, held.Ticket)
	testenv.Equal(d, "the token", resumed.Token(), held.Token)
	testenv.OK(d, resumed.Unlock())
	testenv.Contains(d, b.want(http.StatusOK, "GET /locks", ""), `"identity":"etl.py","labels":{"run":"7"}`, `"ticket":true`)

	locktest.Revoke(d, library, "k")
	testenv.Contains(d, a.want(http.StatusGone, renew, held.body()), "revoked")
	for range 2 {
		b.want(http.StatusNoContent, release, held.body())
	}
	a.want(http.StatusGone, renew, held.body())

	for key, more := range map[string]string{"k": `,"mode":"shared"`, "s": `,"mode":"counted","limit":2`} {
		a.lease(key, more)
		b.lease(key, more)
	}
	a.want(http.StatusConflict, acquire, leaseOn("k", ""))
	a.want(http.StatusConflict, acquire, leaseOn("s", `,"limit":2`))
	testenv.Equal(d, "the log has a ticket", strings.Contains(d.log.String(), "dlock-ticket"), false)
}

func lockerOnlyLocksItsOwnKeys(d *deployment) {
	operator := d.shop()
	made := decode[access.NewToken](d, operator.want(http.StatusCreated, "POST /tokens", `{"name":"etl","role":"locker","prefixes":["jobs:","导入:"]}`))
	testenv.Equal(d, "the first release would take the secret", strings.HasPrefix(made.Secret, "dlock_"), false)
	testenv.Contains(d, operator.want(http.StatusOK, "GET /tokens", ""), `"prefixes":["jobs:","导入:"]`)
	locker := d.start().as(decode[access.NewToken](d, operator.want(http.StatusOK, "POST /tokens/etl/reset", "")).Secret)

	own, others := locker.lease("导入:1", ""), operator.lease("stock:1", "")
	locker.want(http.StatusOK, renew, own.body())
	locker.want(http.StatusNoContent, release, own.body())
	for route, body := range map[string]string{acquire: leaseOn("Jobs:1", ""), renew: others.body(), release: others.body()} {
		locker.want(http.StatusForbidden, route, body)
	}
	for _, r := range operator.router.Routes() {
		if strings.HasPrefix(r.Path, "/api/") && !strings.HasPrefix(r.Path, access.LeasesPath) {
			locker.want(http.StatusForbidden, r.Method+" /.."+r.Path, "{}")
		}
	}
	locker.want(http.StatusForbidden, "POST /../session", fmt.Sprintf(`{"token":%q}`, strings.TrimPrefix(locker.headers.Get("Authorization"), "Bearer ")))

	for _, rest := range []string{`"viewer","prefixes":["a"]`, `"locker","prefixes":[""]`, `"locker","prefixes":["jobs:*"]`} {
		testenv.Contains(d, operator.want(http.StatusUnprocessableEntity, "POST /tokens", `{"name":"x","role":`+rest+`}`), "prefixes")
	}
	d.sql("DELETE FROM dlock_tokens") // as the first release does
	operator.as(operator.newToken("etl", api.Locker)).lease("anything", "")
	testenv.Equal(d, "the schema's version, above which the first release refuses to start", d.count("SELECT MAX(version_id) FROM dlock_migrations"), 2)
}

func newLeaseDeployment(t *testing.T) *deployment {
	t.Parallel()
	d := &deployment{T: t, cfg: admin.DefaultConfig(), locks: memtest.NewStore()}
	d.cfg.Database.Source, d.cfg.Database.Timeout, d.cfg.AdminToken, d.cfg.HasShop = sqltest.SQLite(t).NewDatabase(t), testenv.Patience, "secret", false
	return d
}

// awaitLease returns once a request for "k" waits behind ahead others.
func (in instance) awaitLease(ctx context.Context, ahead int, more string) <-chan *httptest.ResponseRecorder {
	in.Helper()
	request := httptest.NewRequestWithContext(ctx, http.MethodPost, access.LeasesPath, strings.NewReader(leaseOn("k", `,"wait_ms":300000`+more)))
	request.Header = in.headers.Clone()
	answered := make(chan *httptest.ResponseRecorder, 1)
	go func() {
		response := httptest.NewRecorder()
		in.router.ServeHTTP(response, request)
		answered <- response
	}()
	operator := in.library()
	testenv.Await(in, "it waits", func() bool { return len(locktest.Inspect(in, operator, "k").Waiters) == ahead+1 })
	return answered
}

func TestLeaseWaitersKeepTheirOrderWithinALimit(t *testing.T) {
	d := newLeaseDeployment(t)
	d.cfg.Leases.Waiters = 2
	a, b := d.start(), d.start()
	held := a.lease("k", "")
	leaving, hangUp := context.WithCancel(t.Context())
	gone := a.keyed("gone").awaitLease(leaving, 0, "")
	first, second, last := b.awaitLease(t.Context(), 1, ""), a.awaitLease(t.Context(), 2, ""), b.awaitLease(t.Context(), 3, "")
	a.want(http.StatusTooManyRequests, acquire, leaseOn("k", `,"wait_ms":1000`))
	a.lease("free", `,"wait_ms":1000`)

	hangUp()
	testenv.Receive(t, gone)
	for _, next := range []<-chan *httptest.ResponseRecorder{first, second} {
		a.want(http.StatusNoContent, release, held.body())
		held = decode[lease](t, testenv.Receive(t, next).Body.String())
	}
	b.stop()
	testenv.Contains(t, testenv.Receive(t, last).Body.String(), "shutting-down")
	a.want(http.StatusNoContent, release, held.body())
	a.keyed("gone").lease("k", "")
}

func TestLeaseGrantedAsItsCallerHangsUpIsGivenBack(t *testing.T) {
	d := newLeaseDeployment(t)
	in, holder := d.start(), locktest.Take(t, d.library().Mutex("k"))
	ctx, hangUp := context.WithCancel(t.Context())
	d.locks.Divert(memtest.Acquire, func(_ string, call func() error) error {
		err := call()
		if err == nil {
			hangUp()
		}
		return err
	})
	answered := in.awaitLease(ctx, 0, "")
	testenv.OK(t, holder.Unlock())
	testenv.Receive(t, answered)
	locktest.WantFree(t, d.library().Mutex("k"))
}

func TestRepeatedLeaseRequestTakesNoSecondHold(t *testing.T) {
	d := newLeaseDeployment(t)
	d.redis = redistest.Start(t).Addr
	a, b, library := d.start().keyed("one"), d.start().keyed("one"), d.library()
	blocker := locktest.Take(t, library.Semaphore("k", 2))
	locktest.Take(t, library.Semaphore("k", 2))
	waiting := a.awaitLease(t.Context(), 0, `,"limit":2`)
	testenv.Contains(t, b.want(http.StatusConflict, acquire, leaseOn("k", `,"limit":2`)), "in-flight")
	testenv.OK(t, blocker.Unlock())
	first := decode[lease](t, testenv.Receive(t, waiting).Body.String())

	extensions := d.locks.Calls(memtest.Renew)
	testenv.Equal(t, "the repeat's lease", b.lease("k", `,"limit":2`), first)
	testenv.Equal(t, "extensions by the repeat", d.locks.Calls(memtest.Renew)-extensions, 1)
	b.want(http.StatusUnprocessableEntity, acquire, leaseOn("other", ""))
	b.as(b.newToken("another", api.Locker)).want(http.StatusConflict, acquire, leaseOn("k", `,"limit":2`))

	rdb := redistest.Connect(t, &redis.Options{Addr: d.redis})
	stored := rdb.Get(t.Context(), rdb.Keys(t.Context(), "*idempotency*").Val()[0]).Val()
	testenv.Equal(t, "the ticket can be read in "+stored, strings.Contains(stored, "dlock-ticket"), false)

	a.want(http.StatusNoContent, release, first.body())
	b.want(http.StatusGone, acquire, leaseOn("k", `,"limit":2`))
	testenv.Equal(t, "holders", len(locktest.Inspect(t, library, "k").Holders), 1)
}

func TestLeaseRequestsPastALimitNameIt(t *testing.T) {
	d := newLeaseDeployment(t)
	d.cfg.Leases.Wait = time.Minute
	in := d.start()
	for body, want := range map[string]string{
		`{"ttl_ms":1000}`: "key is required",
		`{"key":"k"}`:     "ttl_ms must be from 100 to 3600000",
		`{"key":"k","ttl_ms":9223372036854775807}`:                  "ttl_ms must be from",
		`{"key":"k","ttl_ms":"5"}`:                                  "ttl_ms must be a whole number",
		leaseOn("k", `,"wait_ms":60001`):                            "wait_ms must be from 0 to 60000",
		leaseOn("k", `,"mode":"read"`):                              "mode must be exclusive, shared or counted",
		leaseOn("k", `,"mode":"counted"`):                           "limit must be from 1",
		leaseOn("k", `,"mode":"shared","limit":2`):                  "limit is only for",
		leaseOn("k", `,"labels":[]`):                                "labels must be an object",
		leaseOn("dlock:token", ""):                                  "reserved",
		leaseOn(strings.Repeat("k", 1025), ""):                      "over the limit of 1024",
		leaseOn("k", `,"identity":"`+strings.Repeat("i", 1025)+`"`): "the identity has 1025 bytes",
	} {
		testenv.Contains(t, in.want(http.StatusUnprocessableEntity, acquire, body), want)
	}
	for _, route := range []string{renew, release} {
		testenv.Contains(t, in.want(http.StatusUnprocessableEntity, route, `{"ticket":"1a2b"}`), "ticket must be")
	}

	held := in.lease("k", "")
	defer d.locks.Memory.StartOutage()()
	for route, body := range map[string]string{acquire: leaseOn("k", `,"wait_ms":60000`), renew: held.body(), release: held.body()} {
		in.want(http.StatusServiceUnavailable, route, body)
	}
}

func TestOtherOriginsMayCallOnlyTheLeasesAndOnlyWithAToken(t *testing.T) {
	in := newLeaseDeployment(t).start()
	abroad := in.with("Origin", "https://app.example").with("Sec-Fetch-Site", "cross-site")
	allowed := func(response *httptest.ResponseRecorder) string {
		return response.Header().Get("Access-Control-Allow-Origin")
	}
	testenv.Equal(t, "for a lease", allowed(abroad.send(acquire, leaseOn("k", ""))), "*")
	testenv.Equal(t, "for a listing", allowed(abroad.send("GET /locks", "")), "")
	in.signIn("token", "secret").with("Sec-Fetch-Site", "cross-site").want(http.StatusForbidden, acquire, leaseOn("other", ""))
}
