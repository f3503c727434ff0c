// Package cli is the dlockops command, with a file for each subcommand.
package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"html/template"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/redis/go-redis/v9/logging"
	"github.com/spf13/cobra"

	"github.com/go-dlock/dlock/internal/display"
)

const (
	exitFailure = 1
	exitUsage   = 2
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

	root := &cobra.Command{Use: "dlockops", Short: "Operations tools for services that share locks", SilenceUsage: true, SilenceErrors: true}
	if build, ok := debug.ReadBuildInfo(); ok {
		root.Version = build.Main.Version
	}
	root.AddCommand(newGate(), newTopology(), newForecast(), newScale(), newCost())
	cmd, err := root.ExecuteC()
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

// work runs the part of a command that follows the checks of its usage, until that is interrupted.
func work(cmd *cobra.Command, run func(context.Context) error) error {
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the program
	if err := run(ctx); err != nil {
		return exit{exitFailure, err}
	}
	return nil
}

// say prints to standard error, under the program's name.
func say(message string) {
	fmt.Fprintln(os.Stderr, "dlockops:", display.Tame(strings.TrimPrefix(message, "dlock: ")))
}

func printText(text string) error {
	_, err := fmt.Print(display.Tame(text))
	return err
}

func printJSON[T any](value T) error {
	text, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return printText(string(text) + "\n")
}

func printPage(page template.HTML, err error) error {
	if err == nil {
		_, err = fmt.Print(page)
	}
	return err
}
