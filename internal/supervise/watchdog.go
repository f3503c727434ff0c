//go:build unix

package supervise

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// watchdogName is the argv[0] that turns this program into a watchdog.
const watchdogName = "dlock: watchdog"

// A watchdog is a second process that kills the command's group if this one
// dies, or is paused until the lease runs out.
type watchdog struct {
	process *os.Process
	orders  io.WriteCloser
}

func startWatchdog() (*watchdog, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	// In a session of its own, it is spared whatever is sent to our group.
	cmd := &exec.Cmd{Path: self, Args: []string{watchdogName}, SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
	orders, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return &watchdog{cmd.Process, orders}, nil
}

func (w *watchdog) arm(groupID int, killAt time.Time) {
	// If the watchdog has died, we still stop the command ourselves.
	_, _ = fmt.Fprintln(w.orders, groupID, int64(sinceBoot()+time.Until(killAt)))
}

func (w *watchdog) dismiss() {
	_ = w.process.Kill() // first: it would take the end of its input for our death
	_ = w.orders.Close()
}

// watch kills the process group named on standard input, once that input
// ends or its latest deadline passes.
func watch() {
	signal.Ignore(passedOn...)
	type order struct {
		groupID int
		killAt  time.Duration
	}
	orders := make(chan order)
	go func() {
		defer close(orders)
		for {
			var o order
			if _, err := fmt.Scanln(&o.groupID, &o.killAt); err != nil {
				return
			}
			orders <- o
		}
	}()

	latest, alive := <-orders
	groupID := latest.groupID
	for alive {
		select {
		case latest, alive = <-orders:
		case <-time.After(latest.killAt - sinceBoot()):
			alive = false
		}
	}
	if groupID > 1 { // lower ids would mean our own group, or every process
		_ = syscall.Kill(-groupID, syscall.SIGKILL)
	}
}

// sinceBoot reads a clock that both processes share, so that a deadline does
// not slip while it is on its way.
func sinceBoot() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // every Unix has it
	return time.Duration(now.Nano())
}
