//go:build unix && !linux

package supervise

import "syscall"

// bindToThisProcess leaves the command to the watchdog alone.
func bindToThisProcess(*syscall.SysProcAttr) {}
