package testenv

import (
	"os/exec"
	"strconv"
	"testing"
)

// Freeze pauses the process with its sockets open, as a stalled machine would.
func (p *Process) Freeze(t testing.TB) (thaw func()) {
	t.Helper()
	send := func(signal string) { // by the shell, since package syscall has neither on every system
		OK(t, exec.Command("sh", "-c", `kill -s "$0" "$1"`, signal, strconv.Itoa(p.cmd.Process.Pid)).Run())
	}
	send("STOP")
	return func() { send("CONT") }
}
