//go:build unix

package main

import (
	"errors"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
)

// ignoresTerm is a script whose child outlives TERM. While that child lives, it has
// the named pipe "alive" open.
const ignoresTerm = `(trap 'echo got TERM' TERM; trap 'echo supervised' WINCH; echo ready; for i in $(seq 1200); do sleep 0.05; done) 3>alive & wait`

// startIgnoringTerm returns the running script, and a test of whether its child has ended.
func (f *fixture) startIgnoringTerm(flags string) (p *testenv.Process, hasEnded func() bool) {
	path := filepath.Join(f.dir, "alive")
	testenv.OK(f, syscall.Mkfifo(path, 0o600))
	pipe, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	testenv.OK(f, err)
	f.Cleanup(func() { testenv.OK(f, syscall.Close(pipe)) })

	hasEnded = func() bool {
		_, err := syscall.Read(pipe, make([]byte, 1))
		return !errors.Is(err, syscall.EAGAIN)
	}
	p = f.start(flags, ignoresTerm)
	p.Signal(f, syscall.SIGWINCH) // passed on only once the watchdog knows the child
	testenv.OK(f, p.AwaitOutput("supervised"))
	testenv.Equal(f, "the child has ended", hasEnded(), false)
	return p, hasEnded
}

func TestLossStopsTheWholeGroup(t *testing.T) {
	f := newFixture(t)
	p, hasEnded := f.startIgnoringTerm("--ttl 3")
	testenv.OK(t, f.rdb.Del(t.Context(), "lock:k").Err())
	wantExit(t, p, 75, "got TERM", "lost")
	testenv.Equal(t, "the child has ended", hasEnded(), true)
}

func TestCutOffCommandIsDeadBeforeItsSuccessorEnters(t *testing.T) {
	f := newFixture(t)
	proxy := testenv.NewProxy(t, f.server.Addr)
	p, hasEnded := f.startIgnoringTerm("--ttl 4 --backend redis://" + proxy.Addr)
	proxy.Cut()

	locktest.Wait(t.Context(), f.client.Mutex("k")).Lease(t)
	testenv.Equal(t, "the child has ended", hasEnded(), true)
	wantExit(t, p, 75, "got TERM")
}

func TestCommandOfAFrozenDlockIsDeadBeforeItsSuccessorEnters(t *testing.T) {
	f := newFixture(t)
	p, hasEnded := f.startIgnoringTerm("--ttl 4")
	p.Signal(t, syscall.SIGSTOP)

	locktest.Wait(t.Context(), f.client.Mutex("k")).Lease(t)
	testenv.Equal(t, "the child has ended", hasEnded(), true)
	p.Signal(t, syscall.SIGCONT)
	wantExit(t, p, 75)
}

func TestWholeGroupDiesWithDlock(t *testing.T) {
	f := newFixture(t)
	p, hasEnded := f.startIgnoringTerm("--ttl 10m")
	p.Signal(t, syscall.SIGKILL)
	testenv.Await(t, "the child has ended", hasEnded)
}

func TestSignalledShellLeavesNoChildAtWorkUnlocked(t *testing.T) {
	f := newFixture(t)
	p, hasEnded := f.startIgnoringTerm("--ttl 3")
	successor := locktest.Wait(t.Context(), f.client.Mutex("k"))
	f.awaitQueue()
	p.Signal(t, syscall.SIGTERM)

	successor.Lease(t)
	testenv.Equal(t, "the child has ended", hasEnded(), true)
	wantExit(t, p, 143)
}
