package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/sqltest"
)

func (in instance) awaitReadiness(want int) (answer string) {
	testenv.Await(in.t, fmt.Sprint("/readyz answers ", want), func() bool {
		var status int
		status, answer = in.call("GET", "/../readyz", "")
		return status == want
	})
	return answer
}

// The limit on the size of its files stands in for the disk.
func TestFullDiskOrFullRedisIsNotReady(t *testing.T) {
	f := newFixture(t)
	in := serve(t, f.dir, adminToken, "--backend", f.server.URL())
	in.await()
	in.want(http.StatusOK, "PUT", "/products/tea", `{"name":"Tea","stock":500}`)
	leaveRoom := func(bytes uint64) {
		log, err := os.Stat(filepath.Join(f.dir, "dlock.db-wal"))
		testenv.OK(t, err)
		testenv.OK(t, unix.Prlimit(in.ID(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: uint64(log.Size()) + bytes, Max: unix.RLIM_INFINITY}, nil))
	}
	leaveRoom(0)
	testenv.Contains(t, in.awaitReadiness(http.StatusServiceUnavailable), "database")
	leaveRoom(40 << 10) // enough for a small probe
	time.Sleep(1100 * time.Millisecond)
	in.want(http.StatusServiceUnavailable, "GET", "/../readyz", "")
	leaveRoom(1 << 40)
	in.awaitReadiness(http.StatusOK)

	testenv.OK(t, f.rdb.ConfigSet(t.Context(), "maxmemory", "1").Err())
	testenv.Await(t, "both of its uses are named", func() bool {
		answer := in.awaitReadiness(http.StatusServiceUnavailable)
		return strings.Contains(answer, "lock store is unavailable") && strings.Contains(answer, "Redis is unavailable")
	})
}

func TestFallenTokensAreShownUntilTheFenceIsReset(t *testing.T) {
	f := newFixture(t)
	in := serve(t, f.dir, adminToken, "--backend", f.server.URL(), "--strategy", "lock")
	in.await()
	doctor := func(status int, finding string) {
		wantExit(t, launch(t, command(t, f.dir, "doctor", "--backend", f.server.URL(), "--db", "dlock.db")), status, finding)
	}
	in.want(http.StatusOK, "PUT", "/products/tea", `{"name":"Tea","stock":5}`)
	in.want(http.StatusCreated, "POST", "/orders", oneTea)
	doctor(0, "above all that it has seen")

	_, err := sqltest.Open(t, filepath.Join(f.dir, "dlock.db")).ExecContext(t.Context(), "UPDATE dlock_fences SET token = token + 86400000000")
	testenv.OK(t, err)
	testenv.Contains(t, in.want(http.StatusServiceUnavailable, "POST", "/orders", oneTea), "tokens have fallen", "dlock fence reset")
	testenv.Contains(t, in.awaitReadiness(http.StatusServiceUnavailable), "tokens have fallen")
	doctor(1, "dlock fence reset")

	wantExit(t, launch(t, command(t, f.dir, "fence", "reset")), 0)
	in.awaitReadiness(http.StatusOK)
}

func TestLongRequestIsLoggedCutShort(t *testing.T) {
	t.Parallel()
	in := serve(t, t.TempDir(), adminToken)
	in.await()
	long := strings.Repeat("X", 60_000)
	for method, path := range map[string]string{"GET": "/products/" + long, "DELETE": "/../" + long, long: "/orders"} {
		in.call(method, path, "")
	}
	testenv.Await(t, "all are logged", func() bool { return in.Output.Count("X…") >= 3 })
	testenv.Equal(t, "the log is short", len(in.Output.String()) < 5000, true)
}

// The command kills dlock as its first act, which is as early as anyone could.
func TestKillAsTheCommandStartsLeavesNoChild(t *testing.T) {
	f := newFixture(t)
	for trial := range 40 {
		p := f.run("", `sleep 1000 >/dev/null 2>&1 & echo "child $!"; kill -9 $PPID; wait`)
		p.ExitCode(t)
		if _, id, started := strings.Cut(strings.TrimSpace(p.Output.String()), "child "); started {
			child, err := strconv.Atoi(strings.Fields(id)[0])
			testenv.OK(t, err)
			if !testenv.Eventually(func() bool { return !isRunning(child) }) {
				_ = syscall.Kill(child, syscall.SIGKILL)
				t.Fatalf("in trial %d a child ran on without the lock", trial)
			}
		}
		f.rdb.FlushAll(t.Context())
	}
}

func isRunning(id int) bool {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", id))
	return err == nil && !strings.Contains(string(status), ") Z ")
}

func TestCommandInheritsOnlyTheCallersFiles(t *testing.T) {
	f := newFixture(t)
	cmd := f.command("", `cat <&3; ls -l /proc/$$/fd`)
	testenv.OK(t, os.WriteFile(filepath.Join(f.dir, "given"), []byte("from the caller"), 0o600))
	given, err := os.Open(filepath.Join(f.dir, "given"))
	testenv.OK(t, err)
	defer given.Close()
	cmd.ExtraFiles = []*os.File{given}
	p := launch(t, cmd)
	wantExit(t, p, 0, "from the caller")
	testenv.Equal(t, "sockets", p.Output.Count("socket:"), 0)
}
