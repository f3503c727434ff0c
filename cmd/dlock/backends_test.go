//go:build unix

package main

import (
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/redistest"
	"github.com/go-dlock/dlock/internal/testenv/sqltest"
	"github.com/go-dlock/dlock/internal/testenv/zktest"
)

// backends start each topology, and return its URL.
var backends = map[string]func(*testing.T) string{
	"single":   func(t *testing.T) string { return redistest.Start(t).URL() },
	"Sentinel": func(t *testing.T) string { return redistest.StartSentinel(t, time.Minute).URL() + "&replicas=1" },
	"Cluster":  func(t *testing.T) string { return redistest.StartCluster(t, 4*time.Second).URL() + "?replicas=1" },
	"Redlock": func(t *testing.T) string {
		return "redlock://" + redistest.Start(t).Addr + "," + redistest.Start(t).Addr + "," + redistest.Start(t).Addr
	},
	"ZooKeeper":  func(t *testing.T) string { return "zk://" + zktest.Start(t).Addr + "/locks/shop" },
	"PostgreSQL": func(t *testing.T) string { return sqltest.StartPostgreSQL(t).NewDatabase(t) },
	"MySQL":      func(t *testing.T) string { return sqltest.StartMySQL(t).NewDatabase(t) },
	"SQLite":     func(t *testing.T) string { return "sqlite://" + filepath.Join(t.TempDir(), "a b@c.db") },
}

// ZooKeeper goes first and alone. Beside many commands it answers too slowly for the doctor's time limits.
func TestEveryBackendBehavesTheSame(t *testing.T) {
	for name, start := range backends {
		t.Run(name, func(t *testing.T) {
			if name != "ZooKeeper" {
				t.Parallel()
			}
			url := start(t)
			t.Run("run", func(t *testing.T) { commandsTakeTurns(t, url) })
			t.Run("operate", func(t *testing.T) { operatorFreesAStuckLock(t, url) })
			t.Run("serve", func(t *testing.T) { instancesNeverOversell(t, url) })
			if strings.Contains(name, "SQL") {
				t.Run("guard", func(t *testing.T) { guardsNeedNoRedis(t, url) })
			}
		})
	}
	t.Parallel() // the others run beside the rest of the tests
}

func commandsTakeTurns(t *testing.T, url string) {
	run := func(flags, script string) *testenv.Process {
		args := append([]string{"run", "--backend", url, "--ttl", "10m"}, strings.Fields(flags)...)
		return launch(t, command(t, t.TempDir(), append(args, "k", "--", "sh", "-c", script)...))
	}
	token := func(p *testenv.Process) int64 {
		n, err := strconv.ParseInt(strings.Fields(p.Output.String())[0], 10, 64) // so it has warned of nothing
		testenv.OK(t, err)
		return n
	}
	holder := run("", "echo $DLOCK_TOKEN held; exec sleep 600")
	testenv.OK(t, holder.AwaitOutput("held"))
	next := run("-s", "echo $DLOCK_TOKEN; exit 3")
	wantExit(t, run("-n", "true"), 1)
	wantExit(t, run("-w 1 -E 9", "true"), 9)
	testenv.Equal(t, "the next has ended", next.HasExited(), false)

	holder.Signal(t, syscall.SIGTERM)
	wantExit(t, holder, 128+int(syscall.SIGTERM))
	wantExit(t, next, 3)
	testenv.Equal(t, "its token is higher", token(next) > token(holder), true)
	wantExit(t, run("-n", "true"), 0)
}

func operatorFreesAStuckLock(t *testing.T, url string) {
	dlock := func(line string, rest ...string) *testenv.Process {
		cmd := command(t, t.TempDir(), append(strings.Fields(line), rest...)...)
		cmd.Env = append(cmd.Env, "DLOCK_BACKEND="+url)
		return launch(t, cmd)
	}
	holder := dlock("run --ttl 10m stuck -- sh -c", "echo held; exec sleep 600")
	testenv.OK(t, holder.AwaitOutput("held"))
	next := dlock("run stuck -- true")

	wantExit(t, dlock("doctor"), 0, "permissions")
	wantExit(t, dlock("ls stu"), 0, "stuck", "exclusive")
	wantExit(t, dlock("inspect stuck"), 0, "holder", "command=sh\n")
	wantExit(t, dlock("revoke --yes stuck"), 0, "Revoked")
	wantExit(t, holder, 75, "was lost")
	wantExit(t, next, 0)
}

// Each process has a directory of its own, so they share nothing but the database.
func guardsNeedNoRedis(t *testing.T, url string) {
	for _, status := range []int{3, 0} {
		wantExit(t, launch(t, command(t, t.TempDir(), append(strings.Fields("run "+oncePerCentury), "--backend", url, "job", "--", "sh", "-c", "exit 3")...)), status)
	}
	var instances [2]instance
	for i := range instances {
		instances[i] = serve(t, t.TempDir(), adminToken, "--backend", url, "--rate-limit", "1/h")
		instances[i].await()
	}
	const order = `{"items":[{"sku":"cup","quantity":1}]}`
	instances[0].want(http.StatusOK, "PUT", "/products/cup", `{"name":"Cup","stock":100}`)
	instances[1].want(http.StatusCreated, "POST", "/orders", order)
	instances[0].want(http.StatusTooManyRequests, "POST", "/orders", order)
}

func TestSchemaIsPrinted(t *testing.T) {
	t.Parallel()
	wantExit(t, launch(t, command(t, t.TempDir(), "schema", "postgres")), 0, "dlock_locks (name BYTEA", "dlock_records")
	wantExit(t, launch(t, command(t, t.TempDir(), "schema", "oracle")), 64, "oracle")
}

func instancesNeverOversell(t *testing.T, url string) {
	dir := t.TempDir()
	var instances []instance
	for range 3 { // all at once, on a database that does not exist yet
		instances = append(instances, serve(t, dir, adminToken, "--backend", url))
	}
	for _, in := range instances {
		in.await()
	}
	const rounds, stock = 10, 5 // each round is one race for the last item
	for range rounds {
		instances[0].want(http.StatusOK, "PUT", "/products/tea", `{"name":"Tea","stock":5}`)
		instances[1].want(http.StatusOK, "PUT", "/products/cup", `{"name":"Cup","stock":100}`)
		testenv.Equal(t, "sold", buyAtOnce(t, instances), stock)
		testenv.Equal(t, "tea left", instances[2].stock("tea"), 0)
		testenv.Equal(t, "cups left", instances[2].stock("cup"), 100-2*stock)
	}
}

// buyAtOnce sends buyers of one tea and two cups to all the instances, and returns how many succeed.
func buyAtOnce(t *testing.T, instances []instance) int32 {
	var sold atomic.Int32
	var buyers sync.WaitGroup
	for i := range 18 {
		items := [...]string{`{"sku":"tea","quantity":1},{"sku":"cup","quantity":2}`, `{"sku":"cup","quantity":2},{"sku":"tea","quantity":1}`}[i%2]
		buyers.Go(func() {
			switch status, answer := instances[i%len(instances)].call("POST", "/orders", `{"items":[`+items+`]}`); {
			case status == http.StatusCreated:
				sold.Add(1)
			case !strings.Contains(answer, "out-of-stock"):
				t.Errorf("status %d: %s", status, answer)
			}
		})
	}
	buyers.Wait()
	return sold.Load()
}

func TestWhatABackendRefusesIsAUsageError(t *testing.T) {
	t.Parallel()
	for cause, flags := range map[string]string{
		"no semaphores":   "--limit 2 --backend " + backends["Redlock"](t),
		"restart grace":   "--ttl 30 --backend " + backends["single"](t) + "?restart_grace=10s",
		"session timeout": "--ttl 200ms --backend " + backends["ZooKeeper"](t),
	} {
		wantExit(t, launch(t, command(t, t.TempDir(), strings.Fields("run "+flags+" k -- true")...)), 64, cause)
	}
}

func TestEveryBackendThatIsDownIs69(t *testing.T) {
	t.Parallel()
	var hosts []string
	for range 3 {
		port, err := testenv.ReservePort()
		testenv.OK(t, err)
		defer port.Free()
		hosts = append(hosts, port.Addr)
	}
	var commands []*testenv.Process
	for _, form := range []string{"redis+sentinel://$H?master_name=m", "redis+cluster://$H", "redlock://$H", "zk://$H"} {
		url := strings.Replace(form, "$H", "app:hunter2@"+strings.Join(hosts, ","), 1)
		commands = append(commands, launch(t, command(t, t.TempDir(), "run", "-n", "--backend", url, "k", "--", "true")))
	}
	for _, p := range commands {
		wantExit(t, p, 69, "unavailable", "127.0.0.1:")
		testenv.Equal(t, "passwords", p.Output.Count("hunter2"), 0)
	}
}
