//go:build unix

package supervise

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"
)

// A group is a command and whatever it starts, short of a new process group.
type group struct {
	id      int
	changes chan syscall.WaitStatus // each time the command stops, and when it ends
	*starter
}

// startGroup leaves the command for the caller to start.
func startGroup(cmd *exec.Cmd, t *terminal) (*group, error) {
	cmd.Stdin, cmd.Stderr = os.Stdin, os.Stderr
	if cmd.Stdout == nil {
		cmd.Stdout = os.Stdout
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	t.lendAtStart(cmd.SysProcAttr)
	bindToThisProcess(cmd.SysProcAttr)
	s, err := newStarter(cmd)

	// None of these may stop or end us. Ignored earlier, they would be inherited.
	signal.Ignore(syscall.SIGTTIN, syscall.SIGTTOU, syscall.SIGPIPE)
	if err != nil {
		return nil, err
	}
	g := &group{id: s.process.Pid, starter: s, changes: make(chan syscall.WaitStatus, 8)}
	go g.reap()
	return g, nil
}

// reap stands in for exec.Cmd.Wait, which reports no stops.
func (g *group) reap() {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WUNTRACED, nil)
		if pid == g.id {
			g.changes <- status
		} else if errors.Is(err, syscall.ECHILD) {
			return
		}
	}
}

// signal reports whether the group has a member left to take sig.
func (g *group) signal(sig syscall.Signal) bool {
	return !errors.Is(syscall.Kill(-g.id, sig), syscall.ESRCH)
}

// stop sends sig, and KILL to whatever is left after grace.
func (g *group) stop(sig syscall.Signal, grace time.Duration) {
	g.signal(sig)
	g.signal(syscall.SIGCONT)
	if !g.endsWithin(grace) {
		g.signal(syscall.SIGKILL)
		g.endsWithin(time.Second)
	}
}

func (g *group) endsWithin(d time.Duration) bool {
	for deadline := time.Now().Add(d); g.signal(0); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}
