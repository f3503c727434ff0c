// Package cli is the dlock command, with a file for each subcommand.
package cli

import (
	"cmp"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/redis/go-redis/v9/logging"
	"github.com/spf13/cobra"
)

// version is set by scripts/release, since Go stamps none on a build in a workspace.
var version string

// Exit statuses, from sysexits.h and the shell.
const (
	exitFailure     = 1
	exitUsage       = 64
	exitUnavailable = 69
	exitLost        = 75
	exitCannotRun   = 126
	exitNotFound    = 127
)

// An exit ends the program with a status, and prints its cause if it has one.
// Any other error from a command is a mistake in its usage.
type exit struct {
	status int
	cause  error
}

func (e exit) Error() string { return fmt.Sprintf("exit status %d", e.status) }

// Main runs the command line and returns the exit status.
func Main() int {
	logging.Disable() // go-redis would print each fault that dlock reports or rides out

	cmd, err := newRoot().ExecuteC()
	if err == nil {
		return 0
	}
	end, chosen := errors.AsType[exit](err)
	if !chosen {
		end = exit{exitUsage, fmt.Errorf("%w\nRun '%s --help' for usage", err, cmd.CommandPath())}
	}
	if end.cause != nil {
		say(end.cause.Error())
	}
	return end.status
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:           "dlock",
		Short:         "Fair, self-renewing, fenced locks across machines",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	if build, ok := debug.ReadBuildInfo(); ok {
		root.Version = cmp.Or(version, build.Main.Version)
	}
	root.AddCommand(newRun(), newLs(), newInspect(), newRevoke(), newGraph(), newDoctor(), newBench(), newServe(), newToken(), newFence(), newSchema())
	return root
}
