//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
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

// A runRig is a Redis server, a client of it, and a directory for scripts.
type runRig struct {
	*testing.T
	server *redistest.Server
	rdb    *redis.Client
	client *dlock.Client
	dir    string
}

func newRunRig(t *testing.T) *runRig {
	t.Parallel()
	r := &runRig{T: t, server: redistest.Start(t), dir: t.TempDir()}
	r.rdb = r.server.Client(t)
	backend, err := dlockredis.New(r.rdb, nil)
	testenv.OK(t, err)
	r.client = locktest.NewClient(t, backend, dlock.Config{})
	return r
}

// command returns "dlock run flags k -- sh -c script".
func (r *runRig) command(flags, script string) *exec.Cmd {
	cmd := command(r.T, r.dir, append(strings.Fields("run "+flags+" k -- sh -c"), script)...)
	cmd.Env = append(cmd.Env, "DLOCK_BACKEND="+r.server.URL())
	return cmd
}

func (r *runRig) run(flags, script string) *testenv.Process {
	return launch(r.T, r.command(flags, script))
}

// start runs a script, and returns once it has printed "ready".
func (r *runRig) start(flags, script string) *testenv.Process {
	p := r.run(flags, script)
	testenv.OK(r, p.AwaitOutput("ready"))
	return p
}

func (r *runRig) awaitQueue() {
	testenv.Await(r, "somebody waits", func() bool { return len(r.rdb.Keys(r.Context(), "dlock:*:queue:*").Val()) == 1 })
}

func TestRunPassesOnInputOutputEnvironmentAndStatus(t *testing.T) {
	r := newRunRig(t)
	cmd := r.command("", `read line; echo "$line on $DLOCK_KEY"; [ "$DLOCK_TOKEN" -gt 1 ] && echo fenced >&2; exit 7`)
	cmd.Stdin = strings.NewReader("hello\n")
	p := launch(t, cmd)
	wantExit(t, p, 7)
	testenv.Equal(t, "the output", p.Output.String(), "hello on k\nfenced\n")
	locktest.WantFree(t, r.client.Mutex("k"))

	wantExit(t, r.run("", "kill -KILL $$"), 137)
	locktest.WantFree(t, r.client.Mutex("k"))
}

func TestRunsExcludeEachOther(t *testing.T) {
	r := newRunRig(t)
	var runs []*testenv.Process
	for range 6 {
		runs = append(runs, r.run("", "mkdir inside && sleep 0.1 && rmdir inside"))
	}
	for _, p := range runs {
		wantExit(t, p, 0)
	}
}

func TestRunHoldsForManyTTLs(t *testing.T) {
	r := newRunRig(t)
	wantExit(t, r.run("--ttl 2", `sleep 5; ! "$DLOCK" run -n k -- true`), 0, "busy")
}

func TestRunOnABusyLock(t *testing.T) {
	r := newRunRig(t)
	lease := locktest.Take(t, r.client.Mutex("k"))
	for flags, status := range map[string]int{"-n": 1, "-w 0": 1, "-w 0.001": 1, "-w 200ms": 1, "-w 1.5 -E 9": 9} {
		wantExit(t, r.run(flags, "exit 5"), status, "busy")
	}
	skipped := r.run("-n -E 0", "echo ran")
	wantExit(t, skipped, 0)
	testenv.Equal(t, "the output", skipped.Output.String(), "")

	quitter := r.run("", "exit 5")
	r.awaitQueue()
	quitter.Signal(t, syscall.SIGTERM)
	wantExit(t, quitter, 143)
	testenv.OK(t, lease.Unlock())
	wantExit(t, r.run("-w 0.001", "exit 5"), 5)
}

func TestRunSharedAndCounted(t *testing.T) {
	r := newRunRig(t)
	reader := locktest.Take(t, r.client.RWMutex("k").Reader())
	wantExit(t, r.run("-n -s", "true"), 0)
	wantExit(t, r.run("-n", "true"), 1)
	testenv.OK(t, reader.Unlock())

	locktest.Take(t, r.client.Semaphore("k", 2))
	wantExit(t, r.run("-n --limit 2", `"$DLOCK" run -n -E 9 --limit 2 k -- true`), 9)
	wantExit(t, r.run("--limit 3", "true"), 64, "limit of 2")
}

func TestRunWithoutItsStoreIs69(t *testing.T) {
	r := newRunRig(t)
	r.server.Kill()
	for _, flags := range []string{"", "-n -E 0", "-w 1.2"} {
		wantExit(t, r.run(flags, "true"), 69, r.server.Addr)
	}
}

func TestRunOfWhatCannotRun(t *testing.T) {
	r := newRunRig(t)
	testenv.OK(t, os.WriteFile(filepath.Join(r.dir, "plain"), nil, 0o600))
	for name, status := range map[string]int{"no-such-command": 127, "./missing": 127, "./plain": 126} {
		wantExit(t, launch(t, command(t, r.dir, "run", "--backend", r.server.URL(), "k", "--", name)), status, name)
		locktest.WantFree(t, r.client.Mutex("k"))
	}
}

func TestRunPassesOnSignalsAndHoldsMeanwhile(t *testing.T) {
	r := newRunRig(t)
	p := r.start("", `trap 'echo usr1' USR1; trap '"$DLOCK" run -n k -- true; exit 3' TERM; echo ready; while :; do sleep 0.05; done`)
	p.Signal(t, syscall.SIGUSR1)
	testenv.OK(t, p.AwaitOutput("usr1"))
	p.Signal(t, syscall.SIGTERM)
	wantExit(t, p, 3, "busy")
}
