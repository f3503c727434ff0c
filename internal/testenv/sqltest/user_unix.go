//go:build unix

package sqltest

import (
	"os"
	"os/exec"
	"syscall"
)

// nobody runs the servers when the tests run as root, which they refuse to be.
const nobody = 65534

func giveAway(dir string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	return os.Chown(dir, nobody, nobody)
}

func dropRoot(cmd *exec.Cmd) {
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
}
