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

// stubborn is a script whose child outlives TERM. While that child lives, it has
// the named pipe "alive" open.
const stubborn = `(trap 'echo got TERM' TERM; trap 'echo supervised' WINCH; echo ready; for i in $(seq 1200); do sleep 0.05; done) 3>alive & wait`

// startStubborn returns the running script, and a test of whether its child has ended.
func (r *runRig) startStubborn(flags string) (p *testenv.Process, hasEnded func() bool) {
	path := filepath.Join(r.dir, "alive")
	testenv.OK(r, syscall.Mkfifo(path, 0o600))
	pipe, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	testenv.OK(r, err)
	r.Cleanup(func() { testenv.OK(r, syscall.Close(pipe)) })

	hasEnded = func() bool {
		_, err := syscall.Read(pipe, make([]byte, 1))
		return !errors.Is(err, syscall.EAGAIN)
	}
	p = r.start(flags, stubborn)
	p.Signal(r, syscall.SIGWINCH) // passed on only once the watchdog has its orders
	testenv.OK(r, p.AwaitOutput("supervised"))
	testenv.Equal(r, "the child has ended", hasEnded(), false)
	return p, hasEnded
}

func TestLossStopsTheWholeGroup(t *testing.T) {
	r := newRunRig(t)
	p, hasEnded := r.startStubborn("--ttl 3")
	testenv.OK(t, r.rdb.Del(t.Context(), "lock:k").Err())
	wantExit(t, p, 75, "got TERM", "lost")
	testenv.Equal(t, "the child has ended", hasEnded(), true)
}

func TestCutOffCommandIsDeadBeforeItsSuccessorEnters(t *testing.T) {
	r := newRunRig(t)
	proxy := testenv.NewProxy(t, r.server.Addr)
	p, hasEnded := r.startStubborn("--ttl 4 --backend redis://" + proxy.Addr)
	proxy.Cut()

	locktest.Wait(t.Context(), r.client.Mutex("k")).Lease(t)
	testenv.Equal(t, "the child has ended", hasEnded(), true)
	wantExit(t, p, 75, "got TERM")
}

func TestCommandOfAFrozenDlockIsDeadBeforeItsSuccessorEnters(t *testing.T) {
	r := newRunRig(t)
	p, hasEnded := r.startStubborn("--ttl 4")
	p.Signal(t, syscall.SIGSTOP)

	locktest.Wait(t.Context(), r.client.Mutex("k")).Lease(t)
	testenv.Equal(t, "the child has ended", hasEnded(), true)
	p.Signal(t, syscall.SIGCONT)
	wantExit(t, p, 75)
}

func TestWholeGroupDiesWithDlock(t *testing.T) {
	r := newRunRig(t)
	p, hasEnded := r.startStubborn("--ttl 10m")
	p.Signal(t, syscall.SIGKILL)
	testenv.Await(t, "the child has ended", hasEnded)
}

func TestSignalledShellLeavesNoChildAtWorkUnlocked(t *testing.T) {
	r := newRunRig(t)
	p, hasEnded := r.startStubborn("--ttl 3")
	successor := locktest.Wait(t.Context(), r.client.Mutex("k"))
	r.awaitQueue()
	p.Signal(t, syscall.SIGTERM)

	successor.Lease(t)
	testenv.Equal(t, "the child has ended", hasEnded(), true)
	wantExit(t, p, 143)
}
