//go:build unix

package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/redistest"
	"github.com/go-dlock/dlock/ops/internal/opstest"
	"github.com/go-dlock/dlock/ops/internal/topology"
)

// traffic is a service graph from ten minutes ago until ten minutes from now.
type traffic struct{ opstest.Metrics }

func (m *traffic) count(name string, rate float64, labels ...string) {
	m.Counter("traces_service_graph_request_"+name+opstest.Labels(labels...), time.Now().Add(-10*time.Minute), time.Now().Add(10*time.Minute), time.Minute, func(time.Time) float64 { return rate })
}

// add has exactly 95% of the calls take p95 or less.
func (m *traffic) add(histogram string, rate, failures, p95 float64, labels ...string) {
	m.count("total", rate-failures, append(labels, "failed", "false")...)
	if failures > 0 {
		m.count("total", failures, append(labels, "failed", "true")...)
		m.count("failed_total", failures, append(labels, "failed", "true")...)
	}
	for bound, share := range map[string]float64{fmt.Sprint(p95): 0.95, fmt.Sprint(2 * p95): 1, "+Inf": 1} {
		m.count(histogram+"_bucket", share*rate, append(labels, "le", bound)...)
	}
}

// call takes each end as service@cloud.
func (m *traffic) call(client, server string, rate, failures, p95 float64) {
	client, clientCloud, _ := strings.Cut(client, "@")
	server, serverCloud, _ := strings.Cut(server, "@")
	m.add("client_seconds", rate, failures, p95, "client", client, "server", server, "client_cloud_provider", clientCloud, "server_cloud_provider", serverCloud)
}

func shopTraffic() *opstest.Metrics {
	var m traffic
	m.call("user", "gateway@aws", 320, 0, 0.9)
	m.call("gateway@aws", "orders@aws", 200, 1, 0.12)
	m.call("gateway@aws", "search@gcp", 120, 0, 0.04)
	m.call("orders@aws", "stock@aws", 180, 0, 0.008)
	m.call("orders@aws", "payments@azure", 40, 2, 0.48)
	m.call("search@gcp", "stock@aws", 25, 0, 0.09)
	m.call("payments@azure", "risk@gcp", 0.5, 0, 1.5)
	m.call("payments@azure", "ledger@azure", 38, 0, 0.015)
	m.call("orders@aws", "retired@aws", 0, 0, 1)
	return &m.Metrics
}

func hold(t *testing.T, locker *dlock.Locker) *dlock.Lease {
	lease, err := locker.Lock(t.Context())
	testenv.OK(t, err)
	return lease
}

// shopLocks has a pod of "stock" hold a lock that two calls of "orders" wait for.
func shopLocks(t *testing.T) *redistest.Server {
	redis := redistest.Start(t)
	hold(t, connect(t, redis.URL(), "stock-5d8f7b9c4-x2k4p:1").Mutex("stock:42"))
	hold(t, connect(t, redis.URL(), "cron-host:812").Mutex("report"))
	orders := connect(t, redis.URL(), "10.0.0.7:1")
	for range 2 {
		go func() {
			_, _ = orders.Mutex("stock:42", dlock.WithLabels(map[string]string{"service": "orders"})).Lock(t.Context())
		}()
	}
	testenv.Await(t, "both wait", func() bool {
		lock, _ := orders.Inspect(t.Context(), "stock:42")
		return len(lock.Waiters) == 2
	})
	return redis
}

func (u *user) graph(args ...string) (g topology.Graph, calls string) {
	u.Helper()
	g = decode[topology.Graph](u.T, u.run(0, append([]string{"topology", "--format", "json"}, args...)...).stdout)
	for _, c := range g.Calls {
		calls += fmt.Sprintln(c.Client, c.Server, c.RateText(), c.ErrorsText(), c.P95Text(), c.CrossGroup, c.Slow)
	}
	return g, calls
}

func TestTopologyHasTheFiguresOfEachCallAndTheServicesOfEachLock(t *testing.T) {
	t.Parallel()
	u, sources := newUser(t), []string{"--prometheus", opstest.StartPrometheus(t, shopTraffic()).URL, "--backend", shopLocks(t).URL()}
	g, calls := u.graph(sources...)
	testenv.Equal(t, "calls", calls, `{user } {gateway aws} 320/s 0% 900 ms false true
{gateway aws} {orders aws} 200/s 0.5% 120 ms false false
{orders aws} {stock aws} 180/s 0% 8 ms false false
{gateway aws} {search gcp} 120/s 0% 40 ms true false
{orders aws} {payments azure} 40/s 5% 480 ms true true
{payments azure} {ledger azure} 38/s 0% 15 ms false false
{search gcp} {stock aws} 25/s 0% 90 ms true false
{payments azure} {risk gcp} 0.5/s 0% 1.5 s true true
`)
	marked := func(args ...string) (servers string) {
		g, _ := u.graph(append(args, sources...)...)
		for _, c := range g.Calls {
			if c.IsMarked() {
				servers += fmt.Sprintln(c.Server.Name, c.Slow, c.Failing)
			}
		}
		return servers
	}
	testenv.Equal(t, "with nothing that slow", marked("--slow", "2s", "--failing", "0.5"), "orders false true\npayments false true\n")
	testenv.Equal(t, "with more marked than fit", marked("--max-edges", "2"), "gateway true false\npayments true true\n")
	hot, other := g.Locks[0], g.Locks[1]
	testenv.Equal(t, "locks", fmt.Sprintln(hot.Key, hot.Holders[0].Service, hot.Waiters[0].Service, hot.Waiters[0].Claims, other.Holders[0].Service), "stock:42 {stock aws} {orders aws} 2 {cron-host }\n")
	g, _ = u.graph(append(sources, "--max-locks", "1", "--group-by", "k8s.cluster")...)
	testenv.Contains(t, strings.Join(g.Notes, " "), "no call has the label k8s_cluster", "1 most waited for of 2 locks")

	testenv.Contains(t, u.run(0, append([]string{"topology"}, sources...)...).stdout, "flowchart TB\n", `["azure"]`, `==>|"40/s, 5% errors<br>p95 480 ms, slow, failing"|`, `(["stock:42"])`)
	tab := opstest.OpenHTML(t, u.run(0, append([]string{"topology", "--format", "html"}, sources...)...).stdout)
	tab.Await("#picture svg .node", "payments")
	testenv.Contains(t, tab.Text("#picture svg .edgeLabel"), "p95 480 ms, slow", "2 calls")
	testenv.Equal(t, "groups", len(strings.Fields(tab.Text("#picture svg .cluster-label"))), 3)
	testenv.Equal(t, "errors", tab.Errors.String(), "")
	tab.Photograph("topology")
}

func TestTopologyReadsOtherExportersAndRegions(t *testing.T) {
	t.Parallel()
	var m traffic
	m.add("server", 10, 0, 0.1, "client", "a", "server", "b", "region", "eu", "cloud", "aws")
	m.add("server_seconds", 8, 0, 0.2, "client", "b", "server", "c", "region", "us", "cloud", "aws")
	m.count("total", 4, "client", "c", "server", "d", "failed", "true")
	_, calls := newUser(t).graph("--prometheus", opstest.StartPrometheus(t, &m.Metrics).URL)
	testenv.Equal(t, "calls", calls, "{a } {b eu} 10/s 0% 100 ms false false\n{b eu} {c us} 8/s 0% 200 ms true false\n{c us} {d } 4/s 100% unknown false false\n")
}

func TestOddNamesStayTextInThePicture(t *testing.T) {
	t.Parallel()
	names := []string{"end", "pay (eu)", `say "hi"`, "<img src=x onerror=alert(1)>", "</script><b>x", "a-->b", "**bold** `tick`", "#quot; &amp;", "订单服务", "fa:fa-car", "%%{init}%%", "$$x$$", "1. one", `back\nslash`, "www.example.test"}
	var m traffic
	for _, name := range names {
		m.call("hub@"+names[3], name+"@end", 1, 0, 0.1)
	}
	m.call("hub@"+names[3], "new\nline\x1b", 1, 0, 0.1)
	redis := redistest.Start(t)
	hold(t, connect(t, redis.URL(), `"]; click s0 href`).Mutex("<i>key</i>\xff"))
	u, args := newUser(t), []string{"topology", "--prometheus", opstest.StartPrometheus(t, &m.Metrics).URL, "--backend", redis.URL()}
	lacks(t, u.run(0, args...).all, "\x1b", "<img")

	tab := opstest.OpenHTML(t, u.run(0, append(args, "--format", "html")...).stdout)
	tab.Await("#picture svg .node", "hub")
	unspaced := strings.NewReplacer(" ", "").Replace // a label that wraps loses the space there
	for _, name := range append(names, `new\u000aline\u001b`, `"]; click s0 href`, "<i>key</i>\ufffd") {
		testenv.Contains(t, unspaced("\n"+tab.Text("#picture svg .node")), unspaced("\n"+name+"\n"))
		testenv.Contains(t, tab.Text("td"), name)
	}
	testenv.Equal(t, "markup and errors", tab.Text("main :is(img, b, i, a, strong, ol, math)")+tab.Errors.String(), "")
	tab.Photograph("topology-odd")
}

func TestFiveHundredServicesAreCutToTheBusiestAndTheMarked(t *testing.T) {
	t.Parallel()
	var m traffic
	for i := 1; i < 500; i++ {
		m.call(fmt.Sprint("service-", i/4, "@aws"), fmt.Sprint("service-", i, "@aws"), float64(1000-i), 0, 0.01)
	}
	m.call("service-0@aws", "archive@gcp", 0.1, 0, 4)
	u, prometheus := newUser(t), opstest.StartPrometheus(t, &m.Metrics).URL
	const note = "Cut to the busiest 50 of 500 edges, and so to 51 of 501 services."

	g, _ := u.graph("--prometheus", prometheus)
	testenv.Equal(t, "the last kept", fmt.Sprintln(g.Calls[48].Server, g.Calls[49].Server, g.Omitted), "{service-49 aws} {archive gcp} {450 450 0}\n")
	testenv.Contains(t, u.run(0, "topology", "--prometheus", prometheus).stdout, note)
	tab := opstest.OpenHTML(t, u.run(0, "topology", "--prometheus", prometheus, "--format", "html").stdout)
	tab.Await("#picture svg .node", "archive")
	testenv.Contains(t, tab.Text(".note"), note)
	tab.Photograph("topology-500")
}

func TestPageRefreshesItselfAndSaysWhenItCannot(t *testing.T) {
	t.Parallel()
	prometheus, redis, port := opstest.StartPrometheus(t, shopTraffic()), redistest.Start(t), opstest.Port(t)
	p := newUser(t).start("topology", "--prometheus", prometheus.URL, "--backend", redis.URL(), "--listen", ":"+strconv.Itoa(port.Number), "--refresh", "1s")
	testenv.OK(t, p.AwaitOutput("http://"+port.Addr))
	tab := opstest.Open(t, "http://"+port.Addr)
	tab.Await("#picture svg .node", "payments")
	hold(t, connect(t, redis.URL(), "orders").Mutex("taken-later"))
	tab.Await("#picture svg .node", "taken-later")
	testenv.Equal(t, "errors", tab.Errors.String(), "")

	prometheus.Kill()
	tab.Await("#trouble:not([hidden])", "Not current: asking Prometheus")
	testenv.Contains(t, tab.Text("#picture svg .node"), "payments")
	p.Signal(t, os.Interrupt)
	wantExit(t, p, 0)
	tab.Await("#trouble:not([hidden])", "Failed to fetch")
}

func TestTabsShareOneReadingWhichOnlyLoopbackMaySee(t *testing.T) {
	t.Parallel()
	prometheus, err := url.Parse(opstest.StartPrometheus(t, shopTraffic()).URL)
	testenv.OK(t, err)
	var queries atomic.Int32
	guarded := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		queries.Add(1)
		if _, password, _ := r.BasicAuth(); password != secret && r.Header.Get("Authorization") != "Bearer "+secret {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		httputil.NewSingleHostReverseProxy(prometheus).ServeHTTP(w, r)
	}))
	defer guarded.Close()
	u, port := newUser(t), opstest.Port(t)
	p := u.start("topology", "--prometheus", strings.Replace(guarded.URL, "//", "//me:"+secret+"@", 1), "--listen", strconv.Itoa(port.Number), "--refresh", "1h")
	testenv.OK(t, p.AwaitOutput("http://"+port.Addr))
	get := func(host string) string {
		request, _ := http.NewRequest(http.MethodGet, "http://"+port.Addr+"/view", nil)
		request.Host = host
		answer, err := http.DefaultClient.Do(request)
		testenv.OK(t, err)
		defer answer.Body.Close()
		body, err := io.ReadAll(answer.Body)
		testenv.OK(t, err)
		return string(body)
	}
	for range 10 {
		testenv.Contains(t, get("localhost:1"), "payments")
	}
	testenv.Equal(t, "queries", queries.Load(), 3)
	testenv.Equal(t, "to another name", get("rebound.test"), "This page answers only to localhost.\n")

	said := u.run(1, "topology", "--prometheus", strings.Replace(guarded.URL, "//", "//me:not-"+secret+"@", 1)).all
	testenv.Contains(t, said, "401")
	lacks(t, said, secret)
	u.set("PROMETHEUS_TOKEN=" + secret)
	testenv.Contains(t, u.run(0, "topology", "--prometheus", guarded.URL).stdout, "payments")
}
