//go:build unix

package main

import (
	"bytes"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/redistest"
	"github.com/go-dlock/dlock/internal/testenv/zktest"
)

// oncePerCentury is a period that no test sees the end of.
const oncePerCentury = "--once-per 1000000h "

func TestOncePerRunsOnOneHost(t *testing.T) {
	f := newFixture(t)
	wantExit(t, launch(t, command(t, f.dir, strings.Fields("run --backend "+f.server.URL()+" "+oncePerCentury+"k -- ./missing")...)), 127)
	lease := locktest.Take(t, f.client.Mutex("k"))
	wantExit(t, f.run(oncePerCentury+"-n", "echo ran"), 1, "still going")
	waiting := f.run(oncePerCentury, "echo ran")
	f.awaitQueue()
	waiting.Signal(t, syscall.SIGTERM)
	waiting.ExitCode(t)
	testenv.OK(t, lease.Unlock())

	var hosts []*testenv.Process
	for range 4 {
		hosts = append(hosts, f.run(oncePerCentury, "echo ran; exit 3"))
	}
	statuses, output := 0, ""
	for _, host := range hosts {
		statuses, output = statuses+host.ExitCode(t), output+host.Output.String()
	}
	testenv.Equal(t, "the output", output, "ran\n")
	testenv.Equal(t, "the sum of the statuses", statuses, 3)
	wantExit(t, f.run(oncePerCentury, "exit 3"), 0)

	f.server.Kill()
	wantExit(t, f.run(oncePerCentury, "true"), 69, "unavailable")
}

func TestOncePerHoldsTheLockWithItsRecordsElsewhere(t *testing.T) {
	f := newFixture(t)
	records := redistest.Start(t)
	p := f.start(oncePerCentury+"--redis "+records.URL(), "echo ready; exec sleep 600")
	locktest.WantBusy(t, f.client.Mutex("k"))
	testenv.Equal(t, "records", records.Client(t).DBSize(t.Context()).Val(), 1)
	testenv.OK(t, f.rdb.Del(t.Context(), "lock:k").Err())
	wantExit(t, p, 75)
}

func TestKillBetweenCommitAndReplyMakesNoSecondOrder(t *testing.T) {
	f := newFixture(t)
	proxy := testenv.NewProxy(t, f.server.Addr)
	victim := serve(t, f.dir, adminToken, "--ttl", "2", "--backend", f.server.URL(), "--redis", "redis://"+proxy.Addr)
	other := serve(t, f.dir, adminToken, "--backend", f.server.URL())
	victim.await()
	other.await()
	other.want(http.StatusOK, "PUT", "/products/tea", `{"name":"Tea","stock":5}`)

	proxy.Apply(func(c *testenv.Chunk) bool {
		if bytes.Contains(c.Data, []byte("dlock1 done")) {
			victim.Kill()
			return false
		}
		return true
	})
	victim.want(0, "POST", "/orders", oneTea, "Idempotency-Key", "k")
	testenv.Equal(t, "the stock", other.stock("tea"), 4)
	testenv.Await(t, "the key is no longer in flight", func() bool {
		status, _ := other.call("POST", "/orders", oneTea, "Idempotency-Key", "k")
		return status != http.StatusConflict
	})
	other.want(http.StatusCreated, "POST", "/orders", oneTea, "Idempotency-Key", `"k"`)
	testenv.Equal(t, "the stock", other.stock("tea"), 4)
}

func TestInstancesShareARateLimitThroughRedis(t *testing.T) {
	f := newFixture(t)
	flags := strings.Fields("--rate-limit 1/h --burst 2 --trusted-proxies 10.0.0.0/8,127.0.0.1 --backend " + f.server.URL())
	a, b, alone := serve(t, f.dir, adminToken, flags...), serve(t, f.dir, adminToken, flags...), serve(t, t.TempDir(), adminToken, flags[:2]...)
	for _, in := range []instance{a, b, alone} {
		in.await()
		in.want(http.StatusOK, "PUT", "/products/tea", `{"name":"Tea","stock":9}`)
	}
	order := func(in instance, client string, status int) {
		t.Helper()
		in.want(status, "POST", "/orders", oneTea, "X-Forwarded-For", client)
	}
	order(a, "192.0.2.1", http.StatusCreated)
	order(b, "192.0.2.1", http.StatusCreated)
	order(a, "192.0.2.2, 192.0.2.1", http.StatusTooManyRequests)
	order(a, "192.0.2.2", http.StatusCreated)
	order(alone, "192.0.2.1", http.StatusCreated)
	order(alone, "192.0.2.2", http.StatusTooManyRequests)
	testenv.Equal(t, "notices", [2]int{a.Output.Count("per process"), alone.Output.Count("per process")}, [2]int{0, 1})
}

func TestFenceResetServesAMoveToZooKeeper(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	before := serve(t, dir, adminToken)
	before.await()
	before.want(http.StatusOK, "PUT", "/products/tea", `{"name":"Tea","stock":5}`)
	before.Kill()

	after := serve(t, dir, adminToken, "--backend", "zk://"+zktest.Start(t).Addr)
	after.await()
	testenv.Contains(t, after.want(http.StatusInternalServerError, "POST", "/orders", oneTea, "Idempotency-Key", "k"), "dlock fence reset")
	wantExit(t, launch(t, command(t, dir, "fence", "reset")), 0)
	after.want(http.StatusCreated, "POST", "/orders", oneTea, "Idempotency-Key", "k")
}
