//go:build unix

package main

import (
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver/dlockredis"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/redistest"
)

// A fixture is a Redis server, a client of it, and a directory for scripts.
type fixture struct {
	*testing.T
	server *redistest.Server
	rdb    *redis.Client
	client *dlock.Client
	dir    string
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{T: t, server: redistest.Start(t), dir: t.TempDir()}
	f.rdb = f.server.Client(t)
	backend, err := dlockredis.New(f.rdb, nil)
	testenv.OK(t, err)
	f.client = locktest.NewClient(t, backend, dlock.Config{})
	return f
}

// command returns "dlock run flags k -- sh -c script".
func (f *fixture) command(flags, script string) *exec.Cmd {
	cmd := command(f.T, f.dir, append(strings.Fields("run "+flags+" k -- sh -c"), script)...)
	cmd.Env = append(cmd.Env, "DLOCK_BACKEND="+f.server.URL())
	return cmd
}

func (f *fixture) run(flags, script string) *testenv.Process {
	return launch(f.T, f.command(flags, script))
}

// start runs a script, and returns once it has printed "ready".
func (f *fixture) start(flags, script string) *testenv.Process {
	p := f.run(flags, script)
	testenv.OK(f, p.AwaitOutput("ready"))
	return p
}

func (f *fixture) awaitQueue() {
	testenv.Await(f, "somebody waits", func() bool { return len(f.rdb.Keys(f.Context(), "dlock:*:queue:*").Val()) == 1 })
}

func TestRunPassesOnInputOutputEnvironmentAndStatus(t *testing.T) {
	f := newFixture(t)
	cmd := f.command("", `read line; echo "$line on $DLOCK_KEY"; [ "$DLOCK_TOKEN" -gt 1 ] && echo fenced >&2; exit 7`)
	cmd.Stdin = strings.NewReader("hello\n")
	p := launch(t, cmd)
	wantExit(t, p, 7)
	testenv.Equal(t, "the output", p.Output.String(), "hello on k\nfenced\n")
	locktest.WantFree(t, f.client.Mutex("k"))

	wantExit(t, f.run("", "kill -KILL $$"), 137)
	locktest.WantFree(t, f.client.Mutex("k"))
}

func TestRunsExcludeEachOther(t *testing.T) {
	f := newFixture(t)
	var runs []*testenv.Process
	for range 6 {
		runs = append(runs, f.run("", "mkdir inside && sleep 0.1 && rmdir inside"))
	}
	for _, p := range runs {
		wantExit(t, p, 0)
	}
}

func TestRunHoldsForManyTTLs(t *testing.T) {
	f := newFixture(t)
	wantExit(t, f.run("--ttl 2", `sleep 5; ! "$DLOCK" run -n k -- true`), 0, "busy")
}

func TestRunOnABusyLock(t *testing.T) {
	f := newFixture(t)
	lease := locktest.Take(t, f.client.Mutex("k"))
	for flags, status := range map[string]int{"-n": 1, "-w 0": 1, "-w 0.001": 1, "-w 200ms": 1, "-w 1.5 -E 9": 9} {
		wantExit(t, f.run(flags, "exit 5"), status, "busy")
	}
	skipped := f.run("-n -E 0", "echo ran")
	wantExit(t, skipped, 0)
	testenv.Equal(t, "the output", skipped.Output.String(), "")

	quitter := f.run("", "exit 5")
	f.awaitQueue()
	quitter.Signal(t, syscall.SIGTERM)
	wantExit(t, quitter, 143)
	testenv.OK(t, lease.Unlock())
	wantExit(t, f.run("-w 0.001", "exit 5"), 5)
}

func TestRunSharedAndCounted(t *testing.T) {
	f := newFixture(t)
	reader := locktest.Take(t, f.client.RWMutex("k").Reader())
	wantExit(t, f.run("-n -s", "true"), 0)
	wantExit(t, f.run("-n", "true"), 1)
	testenv.OK(t, reader.Unlock())

	locktest.Take(t, f.client.Semaphore("k", 2))
	wantExit(t, f.run("-n --limit 2", `"$DLOCK" run -n -E 9 --limit 2 k -- true`), 9)
	wantExit(t, f.run("--limit 3", "true"), 64, "limit of 2")
}

func TestRunWithoutItsStoreIs69(t *testing.T) {
	f := newFixture(t)
	f.server.Kill()
	for _, flags := range []string{"", "-n -E 0", "-w 1.2"} {
		wantExit(t, f.run(flags, "true"), 69, f.server.Addr)
	}
}

func TestRunPassesOnSignalsAndHoldsMeanwhile(t *testing.T) {
	f := newFixture(t)
	p := f.start("", `trap 'echo usr1' USR1; trap '"$DLOCK" run -n k -- true; exit 3' TERM; echo ready; while :; do sleep 0.05; done`)
	p.Signal(t, syscall.SIGUSR1)
	testenv.OK(t, p.AwaitOutput("usr1"))
	p.Signal(t, syscall.SIGTERM)
	wantExit(t, p, 3, "busy")
}

func TestOnlyTheCommandGetsItsSignals(t *testing.T) {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP) // under nohup, children would otherwise ignore it
	f := newFixture(t)
	for name, sig := range map[string]syscall.Signal{"TERM": syscall.SIGTERM, "HUP": syscall.SIGHUP, "USR1": syscall.SIGUSR1} {
		const worker = `(echo ready; until [ -e stop ]; do sleep 0.02; done; rm stop; echo finished) &`
		p := f.start("", `trap 'touch stop' `+name+"; "+worker+" wait; wait")
		p.Signal(t, sig)
		wantExit(t, p, 0, "finished")
	}
}

func TestCommandThatExitsOnASignalLeavesNoWorkerUnlocked(t *testing.T) {
	f := newFixture(t)
	p := f.start("", `trap 'exit 3' TERM; (trap 'echo stopped; exit' TERM; echo ready; for i in $(seq 1200); do sleep 0.05; done) & wait`)
	p.Signal(t, syscall.SIGTERM)
	wantExit(t, p, 3, "stopped")
}
