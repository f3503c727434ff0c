//go:build unix

package supervise

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// starterName is the argv[0] that turns this program into a starter.
const starterName = "dlock: starter"

// A starter is the process that becomes the command, once it is told to. Its id is
// known before then, so the watchdog can be armed before the command has run at all.
type starter struct {
	process *os.Process
	path    string
	link    *os.File // takes the word to start, and brings an errno if that fails
}

func newStarter(cmd *exec.Cmd) (*starter, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	// Its end is inherited under its own number. ExtraFiles would replace files that the command must inherit.
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, err
	}
	defer os.NewFile(uintptr(ends[1]), starterName).Close()
	syscall.CloseOnExec(ends[0])
	s := &starter{path: cmd.Path, link: os.NewFile(uintptr(ends[0]), starterName)}
	cmd.Path, cmd.Args = self, slices.Concat([]string{starterName, strconv.Itoa(ends[1]), cmd.Path}, cmd.Args)
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(err, s.link.Close())
	}
	s.process = cmd.Process
	return s, nil
}

// start returns once the command runs, or the starter has died.
func (s *starter) start() error {
	_, _ = s.link.Write([]byte{1})
	var errno syscall.Errno
	if _, err := fmt.Fscan(s.link, &errno); err == nil {
		return &fs.PathError{Op: "exec", Path: s.path, Err: errno}
	}
	return nil
}

// becomeCommand runs on the main thread, to which Linux has tied the signal for our parent's death.
func becomeCommand() {
	fd, _ := strconv.Atoi(os.Args[1])
	syscall.CloseOnExec(fd)
	link, path, args := os.NewFile(uintptr(fd), starterName), os.Args[2], os.Args[3:]
	if _, err := link.Read(make([]byte, 1)); err != nil {
		return
	}
	err := syscall.Exec(path, args, os.Environ())
	if isText := !strings.Contains(firstLine(path), "\x00"); errors.Is(err, syscall.ENOEXEC) && isText { // a script without "#!"
		err = syscall.Exec("/bin/sh", append([]string{"/bin/sh", path}, args[1:]...), os.Environ())
	}
	var errno syscall.Errno
	errors.As(err, &errno)
	_, _ = fmt.Fprintln(link, int(errno))
}

// The helpers are this same program, and need none of the rest of it.
func init() {
	switch os.Args[0] {
	case starterName:
		becomeCommand()
		os.Exit(1)
	case watchdogName:
		watch()
		os.Exit(0)
	}
}
