//go:build unix

package supervise

import (
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A terminal is this process's controlling terminal, which only one process
// group at a time may read.
type terminal struct {
	fd     int  // -1 if there is none
	wanted bool // the command has stopped for want of it
	lent   bool
}

func openTerminal() *terminal {
	fd, err := unix.Open("/dev/tty", unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return &terminal{fd: -1}
	}
	return &terminal{fd: fd}
}

func (t *terminal) isOurs() bool {
	foreground, err := unix.IoctlGetInt(t.fd, unix.TIOCGPGRP)
	return err == nil && foreground == syscall.Getpgrp()
}

func isTerminal(fd int) bool {
	_, err := unix.IoctlGetWinsize(fd, unix.TIOCGWINSZ)
	return err == nil
}

// lendAtStart puts the command in the foreground, unless it is part of a
// pipeline: a pager there may need the terminal more.
func (t *terminal) lendAtStart(attr *syscall.SysProcAttr) {
	if t.isOurs() && isTerminal(syscall.Stdin) && isTerminal(syscall.Stdout) {
		attr.Foreground, attr.Ctty, t.lent = true, t.fd, true
	}
}

// lendIfWanted reports whether it has just put the group in the foreground.
func (t *terminal) lendIfWanted(groupID int) bool {
	if !t.wanted || !t.isOurs() || unix.IoctlSetPointerInt(t.fd, unix.TIOCSPGRP, groupID) != nil {
		return false
	}
	t.wanted, t.lent = false, true
	return true
}

func (t *terminal) close() {
	if t.lent {
		_ = unix.IoctlSetPointerInt(t.fd, unix.TIOCSPGRP, syscall.Getpgrp()) // it may have hung up
	}
	if t.fd >= 0 {
		_ = unix.Close(t.fd)
	}
}

// RaiseKeyboardInterrupt ends this process by SIGINT if Ctrl-C seems to have
// ended the command, since a shell script carries on after a child that merely
// exits. If only the command's group saw that key, ours gets it now.
func (o *Outcome) RaiseKeyboardInterrupt() {
	t := openTerminal()
	defer t.close()
	if !o.interrupted || !t.isOurs() {
		return
	}
	target := os.Getpid()
	if o.unseen {
		target = -syscall.Getpgrp()
	}
	signal.Reset(os.Interrupt)
	_ = syscall.Kill(target, syscall.SIGINT)
	time.Sleep(time.Second) // another thread takes it
}
