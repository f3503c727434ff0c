package cli

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/go-dlock/dlock/cmd/dlock/internal/sqlurl"
	"github.com/go-dlock/dlock/guard/sqlfence"
)

const resetHelp = `Forget the fencing tokens that a database has seen.

Do this once after moving the locks to or from ZooKeeper, whose tokens cannot be
compared with others, or when an error says that the tokens have fallen. First
stop every instance, since a reset would admit their stale leases too.`

const pruneHelp = `Delete the fencing rows of locks that are no longer used.

It is safe while the application runs. Choose an age that is longer than any
lock is held, or a valid lease may be refused.`

func newFence() *cobra.Command {
	s := newSettings()
	cmd := &cobra.Command{
		Use:   "fence",
		Short: "Maintain the fencing tables of a database",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return errors.New("want reset or prune") },
	}
	s.register(cmd.PersistentFlags(), "db")

	reset := &cobra.Command{
		Use:     "reset",
		Short:   "Forget every token, for a move to another backend",
		Long:    resetHelp,
		Example: "  dlock fence reset --db postgres://app@localhost/shop",
		Args:    cobra.NoArgs,
		RunE: s.onDatabase(func(ctx context.Context, db *sql.DB, dialect sqlfence.Dialect) (string, error) {
			return "The fence is reset. It will follow the backend of the next lease.", dialect.Reset(ctx, db)
		}),
	}

	age := duration(24 * time.Hour)
	prune := &cobra.Command{
		Use:     "prune",
		Short:   "Delete the rows of locks that are no longer used",
		Long:    pruneHelp,
		Example: "  dlock fence prune --unused-for 168h --db mysql://app@localhost/shop",
		Args:    cobra.NoArgs,
		RunE: s.onDatabase(func(ctx context.Context, db *sql.DB, dialect sqlfence.Dialect) (string, error) {
			deleted, err := dialect.Prune(ctx, db, time.Duration(age))
			return fmt.Sprint("Rows deleted: ", deleted), err
		}),
	}
	prune.Flags().Var(&age, "unused-for", "how long a row must have gone unused")

	cmd.AddCommand(reset, prune)
	return cmd
}

// onDatabase returns a command that runs task on the database that s names, and prints its report.
func (s *settings) onDatabase(task func(context.Context, *sql.DB, sqlfence.Dialect) (report string, err error)) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) error {
		if err := s.load(cmd); err != nil {
			return err
		}
		db, dialect, err := sqlurl.Open(s.Database.Source)
		if err != nil {
			return fmt.Errorf("--db: %w", err)
		}
		defer db.Close()
		ctx, cancel := context.WithTimeout(cmd.Context(), 10*time.Second)
		defer cancel()
		if err := db.PingContext(ctx); err != nil {
			return exit{exitUnavailable, fmt.Errorf("the database is unavailable: %w", err)}
		}
		report, err := task(cmd.Context(), db, dialect)
		if err != nil {
			return exit{exitFailure, err}
		}
		fmt.Println(report)
		return nil
	}
}
