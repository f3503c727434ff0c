// Package testenv gives tests real servers and a fault proxy, all on loopback.
// Each kind of server has a subpackage.
package testenv

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// requireServers names the variable that scripts/test sets to make a missing
// server a failure.
const requireServers = "DLOCK_TEST_REQUIRE_SERVERS"

// Require skips the test, or under scripts/test fails it, unless program is installed.
func Require(t testing.TB, program string) {
	t.Helper()
	_, err := exec.LookPath(program)
	require(t, program, err)
}

// Locate is like Require, and returns the program's path. Debian keeps servers in elsewhere, off a user's PATH.
func Locate(t testing.TB, program, elsewhere string) string {
	t.Helper()
	if path, err := exec.LookPath(program); err == nil {
		return path
	}
	if found, _ := filepath.Glob(filepath.Join(elsewhere, program)); len(found) > 0 {
		return found[len(found)-1]
	}
	Require(t, program)
	return program
}

// RequireFile is like Require, for a file.
func RequireFile(t testing.TB, path string) {
	t.Helper()
	_, err := os.Stat(path)
	require(t, path, err)
}

func require(t testing.TB, what string, missing error) {
	t.Helper()
	switch {
	case missing == nil:
	case os.Getenv(requireServers) != "":
		t.Fatalf("%s is required: %v", what, missing)
	default:
		t.Skipf("%s is not installed; scripts/test installs it", what)
	}
}

// A Process is a running program whose output is kept.
type Process struct {
	Output Transcript // standard output and standard error

	cmd    *exec.Cmd
	exited chan struct{}
}

// Launch starts cmd. The caller must Kill the process or wait for it; on Linux
// it also dies with the caller.
func Launch(cmd *exec.Cmd) (*Process, error) {
	p := &Process{cmd: cmd, exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = &p.Output, &p.Output
	cmd.WaitDelay = time.Second // a grandchild may keep the output open
	dieWithParent(cmd)
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = cmd.Wait() // ExitCode reports it
		close(p.exited)
	}()
	return p, nil
}

// AwaitOutput returns once the process has printed text.
func (p *Process) AwaitOutput(text string) error {
	for deadline := time.Now().Add(Patience); ; time.Sleep(pollEvery) {
		exited := p.HasExited()
		switch output := p.Output.String(); {
		case strings.Contains(output, text):
			return nil
		case exited || time.Now().After(deadline):
			return fmt.Errorf("%s did not print %q, but:\n%s", p.cmd.Path, text, output)
		}
	}
}

// ID returns the process's id.
func (p *Process) ID() int { return p.cmd.Process.Pid }

// HasExited reports whether the process has ended.
func (p *Process) HasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// ExitCode waits for the process to end, and returns -1 if a signal ended it.
func (p *Process) ExitCode(t testing.TB) int {
	t.Helper()
	select {
	case <-p.exited:
	case <-time.After(Patience):
		t.Fatalf("%s is still running; it printed:\n%s", p.cmd.Path, p.Output.String())
	}
	return p.cmd.ProcessState.ExitCode()
}

// Signal sends sig to the process, unless it has ended.
func (p *Process) Signal(t testing.TB, sig os.Signal) {
	t.Helper()
	if err := p.cmd.Process.Signal(sig); err != nil && !errors.Is(err, os.ErrProcessDone) {
		t.Fatal(err)
	}
}

// Kill ends the process as a crash would, and waits for that.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // it may have ended already
	<-p.exited
}
