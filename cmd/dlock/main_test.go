//go:build unix

package main

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/go-dlock/dlock/internal/testenv"
)

// asCommand makes the test binary act as dlock, race detector and all.
const asCommand = "DLOCK_TEST_AS_COMMAND=1"

func TestMain(m *testing.M) {
	if slices.Contains(os.Environ(), asCommand) {
		main()
	}
	os.Exit(m.Run())
}

// command returns "dlock args…", to run in dir with no terminal and none of the caller's settings.
func command(t *testing.T, dir string, args ...string) *exec.Cmd {
	self, err := os.Executable()
	testenv.OK(t, err)
	cmd := exec.Command(self, args...)
	cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Setsid: true}
	cmd.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool { return strings.HasPrefix(setting, "DLOCK_") })
	cmd.Env = append(cmd.Env, asCommand, "DLOCK="+self, "GORACE=atexit_sleep_ms=0")
	return cmd
}

func launch(t *testing.T, cmd *exec.Cmd) *testenv.Process {
	t.Helper()
	p, err := testenv.Launch(cmd)
	testenv.OK(t, err)
	t.Cleanup(p.Kill)
	return p
}

// wantExit waits for p, and checks its status and output.
func wantExit(t *testing.T, p *testenv.Process, status int, output ...string) {
	t.Helper()
	if got := p.ExitCode(t); got != status {
		t.Fatalf("exit status %d, want %d; the output:\n%s", got, status, p.Output.String())
	}
	testenv.Contains(t, p.Output.String(), output...)
}

func TestHelpShowsNoPassword(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"run", "serve", "ls", "inspect", "revoke", "graph", "doctor", "bench"} {
		cmd := command(t, t.TempDir(), name, "--help")
		cmd.Env = append(cmd.Env, "DLOCK_BACKEND=redis://:hunter2@127.0.0.1:1")
		p := launch(t, cmd)
		wantExit(t, p, 0, "--backend", "Examples:")
		testenv.Equal(t, "passwords", p.Output.Count("hunter2"), 0)
	}
}

func TestWrongUsageIs64AndNamesTheCause(t *testing.T) {
	t.Parallel()
	port, err := testenv.ReservePort()
	testenv.OK(t, err)
	defer port.Free()
	for line, cause := range map[string]string{
		"rnu":                                           "Did you mean",
		"run k -- true":                                 "DLOCK_BACKEND",
		"run --backend mem:// k -- true":                "exclude nobody",
		"run --backend ftp://x k -- ls":                 "unknown scheme",
		"run $B k true":                                 "then --",
		"run $B k --":                                   "COMMAND",
		"run $B a b -- true":                            "one KEY",
		"run $B dlock:k -- true":                        "reserved",
		"run $B -w soon k -- true":                      "want seconds",
		"run $B -w -1 k -- true":                        "want seconds",
		"run $B -n -w 1 k -- true":                      "nonblock",
		"run $B -s --limit 2 k -- true":                 "shared",
		"run $B --limit 0 k -- true":                    "at least 1",
		"run $B --ttl 5ms k -- true":                    "100ms",
		"run $B --ttl 0 k -- true":                      "100ms",
		"run $B -E 256 k -- true":                       "out of range",
		"run $B --once-per 0 k -- true":                 "at least 1s",
		"run $B --once-per 1h -s k -- true":             "once-per",
		"run --backend zk://$H --once-per 1h k -- true": "--redis",
		"serve --redis zk://$H":                         "--redis",
		"serve --rate-limit 10":                         "such as 10/s",
		"serve --rate-limit 0/s":                        "above 0",
		"serve --rate-limit 1/h --burst 0":              "at least 1",
		"serve --rate-limit 9999999999/s":               "1000000000",
		"serve --burst 5":                               "needs --rate-limit",
		"serve --trusted-proxies ::1,nginx":             "nginx",
		"ls":                                            "DLOCK_BACKEND",
		"doctor --backend mem://":                       "DLOCK_BACKEND",
		"ls $B a b":                                     "one PREFIX",
		"ls $B --limit -1":                              "negative",
		"ls $B --after a:b":                             "cursor",
		"inspect $B":                                    "one KEY",
		"inspect $B dlock:k":                            "reserved",
		"inspect $B --quoted k":                         "double quotes",
		"revoke $B k":                                   "--yes",
		"revoke $B --yes --claim= k":                    "--claim is empty",
		"serve --strategy fast":                         "striped",
		"serve --config missing.yaml":                   "no such file",
		"token":                                         "create, list",
		"token create":                                  "one NAME",
		"token create ann --role root":                  "viewer, operator",
		"fence":                                         "reset or prune",
		"fence reset":                                   "no such file",
		"fence reset --db oracle://$H":                  "unknown scheme",
		"serve extra":                                   "extra",
		"bench":                                         "DLOCK_BACKEND",
		"bench $B --workers 0":                          "at least 1",
		"bench $B --keys 1000001":                       "at most 1000000",
		"bench $B --hold 50":                            "seconds",
		"bench --backend mem:// --clients 2":            "must be 1",
		"serve --backend localhost:6379":                "redis://host:port",
	} {
		args := strings.Fields(strings.NewReplacer("$B", "--backend redis://"+port.Addr, "$H", port.Addr).Replace(line))
		wantExit(t, launch(t, command(t, t.TempDir(), args...)), 64, cause)
	}
}
