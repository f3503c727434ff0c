package supervise

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// bindToThisProcess has the kernel kill the command if we die together with the
// watchdog. It also has us adopt the command's orphans: in a container nobody
// else may reap them, and their group would never seem to end.
func bindToThisProcess(attr *syscall.SysProcAttr) {
	attr.Pdeathsig = syscall.SIGKILL
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) // without it, stopping only takes longer
}
