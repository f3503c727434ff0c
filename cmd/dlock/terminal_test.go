//go:build unix

package main

import (
	"io"
	"os"
	"os/exec"
	"testing"

	"github.com/creack/pty"

	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
)

// A session is a shell script on a terminal of its own.
type session struct {
	*testing.T
	keyboard *os.File
	screen   testenv.Transcript
	ended    chan error
}

func (f *fixture) onTerminal(script string) *session {
	shell := exec.Command("bash", "-c", script)
	shell.Dir, shell.Env = f.dir, f.command("", "").Env
	keyboard, err := pty.Start(shell)
	testenv.OK(f, err)
	s := &session{T: f.T, keyboard: keyboard, ended: make(chan error, 1)}
	go func() {
		_, _ = io.Copy(&s.screen, keyboard) // ends in an error when the terminal closes
		s.ended <- shell.Wait()
	}()
	f.Cleanup(func() {
		_, _ = shell.Process.Kill(), keyboard.Close()
		f.Log(s.screen.String())
	})
	return s
}

func (s *session) await(text string) {
	s.Helper()
	testenv.Await(s, "the screen shows "+text, func() bool { return s.screen.Count(text) > 0 })
}

func (s *session) press(keys string) {
	_, err := s.keyboard.WriteString(keys)
	testenv.OK(s, err)
}

func TestCommandReadsTheTerminalAndGivesItBack(t *testing.T) {
	f := newFixture(t)
	s := f.onTerminal(`
		"$DLOCK" run k -- sh -c 'echo first?; read a; echo "<$a>"'
		"$DLOCK" run k -- sh -c 'echo second?; read b; echo "<$b>"' | cat
		"$DLOCK" run k -- ./missing
		echo third?; read c; echo "<$c>"`)
	for _, word := range []string{"first", "second", "third"} {
		s.await(word + "?")
		s.press(word + "\n")
		s.await("<" + word + ">")
	}
	testenv.OK(t, testenv.Receive(t, s.ended))
}

func TestCtrlCEndsTheCommandAndTheCallingScript(t *testing.T) {
	f := newFixture(t)
	for _, redirection := range []string{"", "</dev/null"} {
		s := f.onTerminal(`"$DLOCK" run k -- sh -c 'echo ready; exec sleep 600' ` + redirection + `; echo carried on`)
		s.await("ready")
		s.press("\x03")
		if err := testenv.Receive(t, s.ended); err == nil || s.screen.Count("carried on") > 0 {
			t.Errorf("the script carried on, with %q", redirection)
		}
		locktest.WantFree(t, f.client.Mutex("k"))
	}
}

func TestCtrlZIsRefused(t *testing.T) {
	f := newFixture(t)
	s := f.onTerminal(`set -m; "$DLOCK" run k -- sh -c 'echo ready; read a; echo "<$a>"'; echo "status $?"`)
	s.await("ready")
	s.press("\x1a")
	s.await("not suspended")
	s.press("go on\n")
	s.await("<go on>")
	s.await("status 0")
}
