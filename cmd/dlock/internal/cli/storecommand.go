package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/go-dlock/dlock"
)

// A storeCommand is what ls, inspect, revoke, graph and doctor share: their flags, client and completions.
type storeCommand struct {
	*settings
	json   bool
	quoted bool

	// Set while a command runs.
	client *dlock.Client
}

// A task is a command's work, on its KEY or PREFIX.
type task func(ctx context.Context, key string) error

// command completes cmd, whose argument, if it takes one, is a key or the start of one.
// Of the settings it uses the backend, and those that more names.
func (c *storeCommand) command(cmd *cobra.Command, work task, more ...string) *cobra.Command {
	c.settings = newSettings()
	c.Database.Source = "" // so that revoke writes to no audit log unless one is named
	c.register(cmd.Flags(), append(more, "backend")...)
	cmd.Flags().BoolVar(&c.json, "json", false, "print JSON")
	if cmd.ValidArgsFunction == nil {
		cmd.ValidArgsFunction = c.completeKey
		cmd.Flags().BoolVar(&c.quoted, "quoted", false, `read the argument as ls shows an odd key, such as "a\x00b" with its quotes`)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), cmd, args, work) }
	return cmd
}

func oneKey(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return errors.New("want one KEY")
	}
	return nil
}

func optionalPrefix(_ *cobra.Command, args []string) error {
	if len(args) > 1 {
		return errors.New("want at most one PREFIX")
	}
	return nil
}

func (c *storeCommand) run(ctx context.Context, cmd *cobra.Command, args []string, work task) (err error) {
	if err := c.load(cmd); err != nil {
		return err
	}
	var key string
	if len(args) > 0 {
		key = args[0]
	}
	if c.quoted {
		key, err = strconv.Unquote(key)
		if err != nil {
			return errors.New(`--quoted wants a key in double quotes, which the shell must pass on: '"a\x00b"'`)
		}
	}
	backend, err := c.stores.openShared(ctx, "no other process's locks are in mem://")
	if err != nil {
		return err
	}
	c.client, err = dlock.New(backend, &dlock.Config{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return errors.Join(err, backend.Close())
	}
	defer c.client.Close()

	err = work(ctx, key)
	if errors.Is(err, dlock.ErrUnavailable) {
		return exit{exitUnavailable, fmt.Errorf("%w\nRun 'dlock doctor' to find out more", err)}
	}
	return err
}

const (
	completionTimeout = 3 * time.Second
	maxCompletions    = 500
)

// complete offers nothing if the store does not answer at once.
func (c *storeCommand) complete(cmd *cobra.Command, args []string, find func(context.Context, string) ([]string, error)) (found []string, _ cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	_ = c.run(ctx, cmd, args, func(ctx context.Context, key string) (err error) {
		found, err = find(ctx, key)
		return err
	})
	return found, cobra.ShellCompDirectiveNoFileComp
}

func (c *storeCommand) completeKey(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return c.complete(cmd, []string{typed}, func(ctx context.Context, prefix string) (keys []string, _ error) {
		page, err := c.client.List(ctx, dlock.Query{Prefix: prefix, Limit: maxCompletions})
		for _, lock := range page.Locks {
			if isShellWord(lock.Key) {
				keys = append(keys, lock.Key)
			}
		}
		return keys, err
	})
}

// isShellWord reports whether text means only itself to any shell. Some expand
// what they are offered as a completion.
var isShellWord = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.,:/@+=-]*$`).MatchString
