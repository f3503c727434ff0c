//go:build unix

package supervise

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/go-dlock/dlock"
)

var passedOn = []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2}

var ending = []syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM}

// maxGrace bounds the time that a prompt stop leaves from TERM to KILL.
const maxGrace = 10 * time.Second

type supervisor struct {
	lease    *dlock.Lease
	manner   Manner
	term     time.Duration // the most validity seen: about the TTL, but less on ZooKeeper
	killAt   time.Time     // the watchdog's deadline
	group    *group
	terminal *terminal
	watchdog *watchdog

	sawInterrupt bool
	askedToEnd   bool // by a signal that only the command got
}

// Run runs cmd until it ends, or stops its process group before lease does. It
// gets this process's standard files, unless cmd.Stdout is another file. An error means
// that cmd did not start. Run reaps every child of this process, so call it only once.
func Run(cmd *exec.Cmd, lease *dlock.Lease, signals Signals, manner Manner) (*Outcome, error) {
	runtime.LockOSThread() // Linux ties the command's life to the thread that starts it
	defer runtime.UnlockOSThread()

	s := &supervisor{lease: lease, manner: manner, terminal: openTerminal()}
	defer s.terminal.close()
	var err error
	s.watchdog, err = startWatchdog()
	if err != nil {
		return nil, fmt.Errorf("starting the watchdog: %s", err.Error()) // not to be taken for cmd's error
	}
	defer s.watchdog.dismiss()

	signal.Notify(signals, syscall.SIGTSTP, syscall.SIGWINCH)
	if manner == Patiently {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGINT) // a shell's background jobs ignore it, and cmd must not inherit that
	}
	s.group, err = startGroup(cmd, s.terminal)
	if err != nil {
		return nil, err
	}
	defer s.group.link.Close()
	if !s.extendDeadline() {
		return &Outcome{Stopped: true}, nil
	}
	if err := s.group.start(); err != nil {
		return nil, err
	}
	return s.watch(signals), nil
}

func (s *supervisor) watch(signals Signals) *Outcome {
	for s.extendDeadline() {
		select {
		case <-time.After(min(s.term/20, 100*time.Millisecond)):
		case <-s.lease.Done():
		case sig := <-signals:
			s.passOn(sig.(syscall.Signal))
		case status := <-s.group.changes:
			if !status.Stopped() {
				return s.ended(status)
			}
			s.suspended(status.StopSignal())
		}
		if s.terminal.lendIfWanted(s.group.id) {
			s.group.signal(syscall.SIGCONT)
		}
	}
	s.stopGroup()
	return &Outcome{Stopped: true}
}

// extendDeadline follows the lease's renewals, and reports false once it is
// time to stop the command.
func (s *supervisor) extendDeadline() bool {
	if s.isOverdue() || s.lease.Err() != nil {
		return false
	}
	validUntil := s.lease.ValidUntil()
	s.term = max(s.term, time.Until(validUntil))
	if killAt := validUntil.Add(-s.term / 20); killAt.After(s.killAt) {
		s.killAt = killAt
		s.watchdog.arm(s.group.id, killAt)
	}
	return time.Until(s.killAt) > s.grace()
}

// grace is the least time that the command gets to stop in.
func (s *supervisor) grace() time.Duration {
	if s.manner == Patiently {
		return s.term / 3
	}
	return min(s.term/5, maxGrace)
}

// isOverdue reports whether the watchdog may have struck while we were paused.
func (s *supervisor) isOverdue() bool { return !s.killAt.IsZero() && time.Now().After(s.killAt) }

func (s *supervisor) stopGroup() {
	if s.manner == Patiently {
		s.group.stop(syscall.SIGINT, time.Until(s.killAt))
	} else {
		s.group.stop(syscall.SIGTERM, min(s.grace(), time.Until(s.killAt)))
	}
}

func (s *supervisor) ended(status syscall.WaitStatus) *Outcome {
	// A shell that a signal ends leaves its children at work, even if it catches
	// the signal in order to exit. They must not carry on without the lock.
	if status.Exited() {
		if s.askedToEnd {
			s.stopGroup()
		}
		return &Outcome{Status: status.ExitStatus()}
	}
	outcome := &Outcome{
		Status:      signalStatus(status.Signal()),
		Stopped:     s.isOverdue(),
		interrupted: status.Signal() == syscall.SIGINT,
		unseen:      s.terminal.lent && !s.sawInterrupt,
	}
	s.stopGroup()
	return outcome
}

func (s *supervisor) passOn(sig syscall.Signal) {
	if sig == syscall.SIGTSTP {
		refuseSuspension(syscall.Getpgrp())
		return
	}
	s.sawInterrupt = s.sawInterrupt || sig == syscall.SIGINT
	if sig == syscall.SIGTERM && s.manner == Patiently {
		sig = syscall.SIGINT
	}
	// The command's workers are its own to stop. But a terminal signals a whole job,
	// and a shell that wraps a patient command would not pass the interrupt on.
	fromKeyboard := (sig == syscall.SIGINT || sig == syscall.SIGQUIT) && s.terminal.isOurs()
	if fromKeyboard || sig == syscall.SIGWINCH || s.manner == Patiently {
		s.group.signal(sig)
	} else {
		_ = s.group.process.Signal(sig) // it may have just ended
		s.askedToEnd = s.askedToEnd || slices.Contains(ending, sig)
	}
	if s.terminal.wanted {
		s.group.signal(syscall.SIGCONT) // or it would stay pending
	}
}

func (s *supervisor) suspended(by syscall.Signal) {
	switch by {
	case syscall.SIGTSTP:
		refuseSuspension(s.group.id)
	case syscall.SIGTTIN, syscall.SIGTTOU:
		s.terminal.wanted = true
	}
}

// refuseSuspension undoes Ctrl-Z. Suspended, we could not renew the lease, and
// the command would be killed within a TTL.
func refuseSuspension(groupID int) {
	fmt.Fprintln(os.Stderr, "dlock: not suspended, since the lock would be lost")
	_ = syscall.Kill(-groupID, syscall.SIGCONT)
}
