//go:build !unix

package supervise

import (
	"errors"
	"fmt"
	"os"
	"os/exec"

	"github.com/go-dlock/dlock"
)

var passedOn = []os.Signal{os.Interrupt}

// Run refuses: it could not stop all of a command when the lease ends.
func Run(*exec.Cmd, *dlock.Lease, Signals, Manner) (*Outcome, error) {
	return nil, fmt.Errorf("%w: running a command needs Unix process groups", errors.ErrUnsupported)
}

// RaiseKeyboardInterrupt does nothing on this system.
func (*Outcome) RaiseKeyboardInterrupt() {}
