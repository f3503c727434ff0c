// Package supervise runs a command for no longer than a lease lasts.
//
// The command gets a process group of its own, so that all of it can be
// stopped. That takes it away from the terminal and the caller's signals, which
// this package therefore passes on. It needs a Unix system.
package supervise

import (
	"context"
	"os"
	"os/signal"
	"sync"
	"syscall"
)

// A Manner is how a command is asked to stop. Either way it is killed before its lease ends.
type Manner int

const (
	// Promptly is TERM, and KILL after a fifth of the lease's term or 10 s.
	Promptly Manner = iota
	// Patiently is INT, and all the time that the lease has left: a third of its term or more.
	// It suits Terraform, whose providers finish their calls on INT but die of TERM.
	Patiently
)

// An Outcome is how a command, or the wait before it, ended.
type Outcome struct {
	Status  int  // as a shell would report it
	Stopped bool // because the lease ended or was about to

	interrupted bool // by SIGINT
	unseen      bool // which came from the terminal while the command had it
}

func signalStatus(sig syscall.Signal) int { return 128 + int(sig) }

// Signals brings the signals that are meant for the command.
type Signals chan os.Signal

// CatchSignals starts to collect signals. Those that this process was told to
// ignore, as by nohup, stay ignored, for the command too.
func CatchSignals() Signals {
	signals := make(Signals, 8)
	for _, sig := range passedOn {
		if !signal.Ignored(sig) {
			signal.Notify(signals, sig)
		}
	}
	return signals
}

// Watch returns a context that ends on a signal, until stop is called. That
// returns nil if none came, and the same each time.
func (s Signals) Watch(ctx context.Context) (_ context.Context, stop func() *Outcome) {
	ctx, cancel := context.WithCancel(ctx)
	stopped, outcome := make(chan struct{}), make(chan *Outcome)
	go func() {
		select {
		case <-stopped:
			outcome <- nil
		case sig := <-s:
			cancel()
			outcome <- &Outcome{Status: signalStatus(sig.(syscall.Signal)), interrupted: sig == os.Interrupt}
		}
	}()
	return ctx, sync.OnceValue(func() *Outcome {
		close(stopped)
		return <-outcome
	})
}
