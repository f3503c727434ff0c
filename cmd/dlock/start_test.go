//go:build unix

package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
)

// program starts "dlock run flags k -- args", with PATH as given, or without one.
func (f *fixture) program(flags, path string, args ...string) *testenv.Process {
	cmd := command(f.T, f.dir, slices.Concat(strings.Fields("run --backend "+f.server.URL()+" "+flags+" k --"), args)...)
	cmd.Env = slices.DeleteFunc(cmd.Env, func(setting string) bool { return strings.HasPrefix(setting, "PATH=") })
	if path != "" {
		cmd.Env = append(cmd.Env, "PATH="+path)
	}
	return launch(f.T, cmd)
}

// files makes the programs that these tests run. It must come before t.Parallel,
// or another test's child could still have one open for writing.
func files(t *testing.T) (dir string) {
	dir = t.TempDir()
	for name, content := range map[string]string{
		"bare":     "echo ran with \"$1\" on $DLOCK_KEY; exit 7\n",
		"lost":     "#!/no/such/interpreter\n",
		"by-env":   "#!/usr/bin/env no-such-interpreter\n",
		"by-env-S": "#! /usr/bin/env -S no-such-interpreter -u\n",
		"crlf":     "#!/bin/sh\r\necho ran\r\n",
		"foreign":  "\x7fELF\x00\x00\x00",
		"proper":   "#!/usr/bin/env sh\nexit 7\n",
	} {
		testenv.OK(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o700))
	}
	testenv.OK(t, os.WriteFile(filepath.Join(dir, "plain"), nil, 0o600))
	return dir
}

func TestCommandsStartAsUnderFlock(t *testing.T) {
	dir := files(t)
	f := newFixture(t)
	f.dir = dir
	wantExit(t, f.program("", "/bin", "./bare", "a b"), 7, "ran with a b on k")
	for _, path := range []string{dir, "/bin:.", "/bin:", "../" + filepath.Base(dir)} {
		wantExit(t, f.program("", path, "bare"), 7)
	}
	wantExit(t, f.program("", "", "sh", "-c", `[ "$0" = sh ] && exit 7`), 7)
	wantExit(t, f.program("", "/bin", "./proper"), 7)
}

func TestCommandThatCannotStartLeavesTheLockAndThePeriod(t *testing.T) {
	dir := files(t)
	f := newFixture(t)
	f.dir = dir
	for _, flags := range []string{"", oncePerCentury} {
		for _, row := range []struct {
			name   string
			status int
			cause  string
		}{
			{"no-such-command", 127, "no-such-command"}, {"./missing", 127, "./missing"},
			{"./plain", 126, "permission"}, {"plain", 126, "permission"}, {"./foreign", 126, "format"}, {"/", 126, "directory"},
			{"./lost", 127, "/no/such/interpreter"}, {"./crlf", 127, `/bin/sh\r`},
			{"./by-env", 127, "no-such-interpreter"}, {"./by-env-S", 127, "no-such-interpreter"},
		} {
			wantExit(t, f.program(flags, "/bin:.", row.name), row.status, row.cause)
			locktest.WantFree(t, f.client.Mutex("k"))
		}
	}
	wantExit(t, f.program(oncePerCentury, "/bin", "./bare"), 7)
}
