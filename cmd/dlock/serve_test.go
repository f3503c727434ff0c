//go:build unix

package main

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/redistest"
)

const adminToken = "the admin token"

// An instance is one "dlock serve".
type instance struct {
	*testenv.Process
	t     *testing.T
	token string
}

// serve starts an instance, without waiting for it. An empty token is left unset.
func serve(t *testing.T, dir, token string, flags ...string) instance {
	cmd := command(t, dir, append([]string{"serve", "--listen", "127.0.0.1:0"}, flags...)...)
	if token != "" {
		cmd.Env = append(cmd.Env, "DLOCK_ADMIN_TOKEN="+token+"\n")
	}
	return instance{launch(t, cmd), t, token}
}

var (
	announcedURL   = regexp.MustCompile(`Listening on (\S+)`)
	announcedToken = regexp.MustCompile(`Admin token.*: (\S+)`)
)

func (in instance) await() { testenv.OK(in.t, in.AwaitOutput("Listening on")) }

// call returns a status of 0 if there is no answer. Headers are in pairs. path is
// under /api/v1, unless it starts with "/..".
func (in instance) call(method, path, body string, headers ...string) (status int, answer string) {
	if root, outside := strings.CutPrefix(path, "/.."); outside {
		path = root
	} else {
		path = "/api/v1" + path
	}
	url := announcedURL.FindStringSubmatch(in.Output.String())[1] + path
	request, _ := http.NewRequestWithContext(in.t.Context(), method, url, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+in.token)
	for header := range slices.Chunk(headers, 2) {
		request.Header.Set(header[0], header[1])
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body) // a short one fails the caller's check
	return response.StatusCode, string(text)
}

func (in instance) want(status int, method, path, body string, headers ...string) string {
	in.t.Helper()
	got, answer := in.call(method, path, body, headers...)
	testenv.Equal(in.t, "the status of "+answer, got, status)
	return answer
}

func (in instance) stock(sku string) int32 {
	var product struct{ Stock int32 }
	testenv.OK(in.t, json.Unmarshal([]byte(in.want(http.StatusOK, "GET", "/products/"+sku, "")), &product))
	return product.Stock
}

const oneTea = `{"items":[{"sku":"tea","quantity":1}]}`

func TestSignInLinkIsPrintedOnlyIfItIsWantedAndHasAToken(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	links := func(token string, flags ...string) int {
		in := serve(t, dir, token, flags...)
		in.await()
		defer in.Kill()
		return in.Output.Count("/#link=")
	}
	testenv.Equal(t, "on a first start", links(""), 1)
	testenv.Equal(t, "when it is off", links("", "--sign-in-link", "off"), 0)
	wantExit(t, launch(t, command(t, dir, "token", "create", "ann")), 0)
	wantExit(t, launch(t, command(t, dir, "token", "remove", "admin")), 0)
	testenv.Equal(t, `without "admin"`, links(""), 0)
	testenv.Equal(t, "with a configured token", links(adminToken), 1)
}

func TestServeNeedsNothingElseAndKeepsItsData(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	first := serve(t, dir, "")
	first.await()
	first.want(http.StatusUnauthorized, "GET", "/products/tea", "")
	first.token = announcedToken.FindStringSubmatch(first.Output.String())[1]
	first.want(http.StatusOK, "PUT", "/products/tea", `{"name":"Tea","stock":3}`)
	first.want(http.StatusCreated, "POST", "/orders", oneTea)
	first.Kill()

	second := serve(t, dir, "")
	second.await()
	second.token = first.token
	testenv.Equal(t, "the stock", second.stock("tea"), 2)
	second.Signal(t, os.Interrupt)
	wantExit(t, second.Process, 0)

	stored, err := os.ReadFile(filepath.Join(dir, "dlock.db"))
	testenv.OK(t, err)
	testenv.Equal(t, "copies of the token", strings.Count(first.Output.String()+second.Output.String()+string(stored), first.token), 1)

	third := serve(t, dir, adminToken)
	third.await()
	third.want(http.StatusOK, "PUT", "/products/tea", `{"name":"Oolong","stock":3}`)
	third.token = first.token
	testenv.Contains(t, third.want(http.StatusOK, "GET", "/products/tea", ""), "Oolong")
	third.want(http.StatusOK, "PUT", "/products/tea", `{"name":"Sencha","stock":3}`)
	testenv.Contains(t, third.want(http.StatusOK, "GET", "/products/tea", ""), "Sencha")
}

func TestInstanceOnMemorySharesItsDatabaseWithNobody(t *testing.T) {
	f := newFixture(t)
	onMemory := serve(t, f.dir, adminToken)
	onMemory.await()
	testenv.OK(t, os.Symlink("dlock.db", filepath.Join(f.dir, "alias.db")))
	wantExit(t, serve(t, f.dir, adminToken, "--db", "alias.db").Process, 1, "--backend")
	wantExit(t, serve(t, f.dir, adminToken, "--backend", f.server.URL()).Process, 1, "--backend")

	onMemory.Kill()
	serve(t, f.dir, adminToken, "--backend", f.server.URL()).await()
	wantExit(t, serve(t, f.dir, adminToken).Process, 1, "--backend")
}

func TestShutdownFinishesTheOrdersUnderWay(t *testing.T) {
	f := newFixture(t)
	in := serve(t, f.dir, adminToken, "--backend", f.server.URL())
	in.await()
	in.want(http.StatusOK, "PUT", "/products/tea", `{"name":"Tea","stock":1}`)
	lease := locktest.Take(t, f.client.Mutex("product:tea"))
	ordered := make(chan int)
	go func() {
		status, _ := in.call("POST", "/orders", oneTea)
		ordered <- status
	}()
	f.awaitQueue()

	in.Signal(t, syscall.SIGTERM)
	testenv.OK(t, in.AwaitOutput("shutting down"))
	testenv.OK(t, lease.Unlock())
	testenv.Equal(t, "the order's status", testenv.Receive(t, ordered), http.StatusCreated)
	wantExit(t, in.Process, 0)
	locktest.WantFree(t, f.client.Mutex("product:tea"))
}

func TestServeWarnsOfAStoreThatIsDownAndRecovers(t *testing.T) {
	f := newFixture(t)
	f.server.Kill()
	in := serve(t, f.dir, adminToken, "--backend", f.server.URL())
	testenv.OK(t, in.AwaitOutput("check --backend"))
	in.want(http.StatusServiceUnavailable, "PUT", "/products/tea", `{"name":"Tea","stock":1}`)
	in.want(http.StatusNotFound, "GET", "/products/tea", "")
	in.want(http.StatusServiceUnavailable, "GET", "/locks", "")
	in.want(http.StatusOK, "GET", "/../healthz", "")
	in.want(http.StatusServiceUnavailable, "GET", "/../readyz", "")

	f.server.Restart(t)
	in.want(http.StatusOK, "PUT", "/products/tea", `{"name":"Tea","stock":1}`)
	in.token = "" // monitoring needs none
	testenv.Await(t, "it is ready", func() bool {
		status, _ := in.call("GET", "/../readyz", "")
		return status == http.StatusOK
	})
	metrics := in.want(http.StatusOK, "GET", "/../metrics", "")
	testenv.Contains(t, metrics, `dlock_waits_total{group="product",kind="mutex",outcome="unavailable"} 1`,
		`dlock_waits_total{group="product",kind="mutex",outcome="acquired"} 1`, "dlock_pool_connections", "go_goroutines")
	testenv.Equal(t, "a key is shown", strings.Contains(metrics, ":tea"), false)
}

func TestQueueAndCacheWorkOnAClusterWithTheDocumentedPermissions(t *testing.T) {
	t.Parallel()
	cluster := redistest.StartCluster(t, time.Minute)
	for _, page := range []string{"backends", "shop"} {
		manual, err := os.ReadFile("../../docs/" + page + ".md")
		testenv.OK(t, err)
		rules := strings.Fields(regexp.MustCompile("ACL SETUSER dlock ([^`]*)").FindStringSubmatch(string(manual))[1])
		for _, server := range slices.Concat(cluster.Primaries, cluster.Replicas) {
			testenv.OK(t, server.Client(t).ACLSetUser(t.Context(), "dlock", rules...).Err())
		}
	}
	in := serve(t, t.TempDir(), adminToken, "--strategy", "queue", "--backend", strings.Replace(cluster.URL(), "//", "//dlock:PASSWORD@", 1))
	in.await()
	in.want(http.StatusOK, "PUT", "/products/tea", `{"name":"Tea","stock":5}`)
	in.want(http.StatusAccepted, "POST", "/orders", oneTea, "Idempotency-Key", "k")
	testenv.Await(t, "the queue is empty", func() bool { return strings.Contains(in.want(http.StatusOK, "GET", "/queue", ""), `"waiting":0`) })
	testenv.Equal(t, "the stock", in.stock("tea"), 4)
	in.want(http.StatusOK, "GET", "/../readyz", "")
	testenv.Equal(t, "refusals in "+in.Output.String(), in.Output.Count("NOPERM"), 0)
}
