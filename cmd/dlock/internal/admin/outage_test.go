package admin_test

import (
	"bytes"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/cmd/dlock/internal/shop/model"
	"github.com/go-dlock/dlock/cmd/dlock/internal/sqlurl"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/memtest"
)

// shortTimeout is for tests that wait for it. It leaves a busy machine time to answer.
const shortTimeout = 3 * time.Second

func forward(*testenv.Chunk) bool { return true }

// proxyDatabase puts a proxy before the server, for the instances that start from now on.
func (d *deployment) proxyDatabase() *testenv.Proxy {
	source, err := url.Parse(d.cfg.Database.Source)
	testenv.OK(d, err)
	proxy := testenv.NewProxy(d, source.Host)
	source.Host = proxy.Addr
	d.cfg.Database.Source = source.String()
	return proxy
}

func instanceCutOffBlocksNobodyForLong(d *deployment) {
	if sqlurl.IsFile(d.cfg.Database.Source) {
		d.Skip("a file has no server to end a transaction")
	}
	healthy := d.shop()
	d.cfg.Database.Timeout = shortTimeout
	proxy := d.proxyDatabase()
	in := d.start()
	isCommit := func(c *testenv.Chunk) bool {
		return !c.IsReply && (bytes.HasSuffix(c.Data, []byte("COMMIT")) || bytes.HasSuffix(c.Data, []byte("commit\x00")))
	}
	held := proxy.Once(isCommit, func(*testenv.Chunk) bool {
		<-d.Context().Done() // the server sees neither the commit nor a hang-up
		return false
	})
	in.want(http.StatusServiceUnavailable, order, oneTea)
	testenv.Receive(d, held)
	healthy.want(http.StatusCreated, order, items("tea", 5))
}

func outageIsA503AndPassesByItself(d *deployment) {
	d.cfg.Shop.Strategy = "queue"
	direct := d.withRedis().shop()
	token := direct.newToken("ann", api.Operator)
	direct.stop()

	d.cfg.Database.Timeout = shortTimeout
	proxies := map[string]*testenv.Proxy{"Redis": testenv.NewProxy(d, d.redis)}
	d.redis = proxies["Redis"].Addr
	if !sqlurl.IsFile(d.cfg.Database.Source) {
		proxies["The database"] = d.proxyDatabase()
	}
	in := d.start().as(token)
	await := func(status int, route, body string) (answer string) {
		testenv.Await(d, route+" is answered", func() bool {
			response := in.send(route, body)
			answer = response.Body.String()
			return response.Code == status
		})
		return answer
	}
	wantRetryLater := func(route, body string) {
		response := in.send(route, body)
		testenv.Equal(d, route+" answered "+response.Body.String(), response.Code == http.StatusServiceUnavailable && response.Header().Get("Retry-After") != "", true)
	}

	for name, proxy := range proxies {
		for _, fault := range []func() (heal func()){
			func() func() {
				proxy.Apply(testenv.Sever)
				return func() { proxy.Apply(forward) }
			},
			proxy.Cut,
		} {
			heal := fault()
			var requests sync.WaitGroup // at once, since each may wait for a timeout
			requests.Go(func() { wantRetryLater(order, oneTea) })
			requests.Go(func() { wantRetryLater("PUT /products/tea", `{"name":"Tea","stock":5}`) })
			requests.Go(func() {
				testenv.Contains(d, await(http.StatusServiceUnavailable, "GET /../readyz", ""), name+" is unavailable")
			})
			if name == "Redis" {
				requests.Go(func() { await(http.StatusOK, "GET /products/tea", "") })
			}
			requests.Wait()
			in.want(http.StatusOK, "GET /../healthz", "")
			heal()
			await(http.StatusOK, "GET /../readyz", "")
			await(http.StatusOK, "PUT /products/tea", `{"name":"Tea","stock":5}`)
		}
	}
	testenv.Equal(d, "dead letters", len(decode[model.QueueState](d, await(http.StatusOK, "GET /queue", "")).DeadLetters), 0)
}

func readinessIsNotProbedTooOften(d *deployment) {
	in := d.start().as("")
	for range 100 {
		in.want(http.StatusOK, "GET /../readyz", "")
	}
	testenv.Equal(d, "it probes rarely", d.locks.Calls(memtest.Acquire) < 50, true)
}
