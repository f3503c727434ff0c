//go:build !unix

package sqltest

import "os/exec"

func giveAway(string) error { return nil }

func dropRoot(*exec.Cmd) {}
