package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/go-dlock/dlock/cmd/dlock/internal/access"
	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/cmd/dlock/internal/database"
	"github.com/go-dlock/dlock/cmd/dlock/internal/sqlurl"
	"github.com/go-dlock/dlock/internal/display"
	"github.com/go-dlock/dlock/internal/webapi"
)

const tokenHelp = `Manage the tokens of 'dlock serve', straight in its database.

It needs no token itself, so it is also the way back in after one is lost. Give
it the service's own --db or --config. Running instances follow at once.

A viewer reads everything. An operator changes it too, tokens included. A locker
only takes locks over HTTP. Only a hash of each secret is stored, so a secret is
shown only when it is made.`

const tokenExamples = `  dlock token create grafana                 # a viewer
  dlock token create ann --role operator
  dlock token create etl --role locker --prefix jobs: --prefix import:
  dlock token reset admin                    # a new secret for a lost one
  dlock token list --config /etc/dlock/dlock.yaml
  dlock token remove ann`

type tokenTask func(ctx context.Context, tokens *access.Access, name string) error

func newToken() *cobra.Command {
	s, role, asJSON := newSettings(), string(api.Viewer), false
	var prefixes []string
	cmd := &cobra.Command{
		Use: "token", Short: "Manage the tokens of the admin API", Long: tokenHelp, Example: tokenExamples, Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return errors.New("want create, list, reset or remove") },
	}
	s.register(cmd.PersistentFlags(), "db")
	add := func(use, short string, args cobra.PositionalArgs, task tokenTask) *cobra.Command {
		sub := &cobra.Command{Use: use, Short: short, Example: tokenExamples, Args: args, RunE: s.onTokens(task), ValidArgsFunction: cobra.NoFileCompletions}
		cmd.AddCommand(sub)
		return sub
	}

	create := add("create NAME", "Make a token, and print its secret", oneName, func(ctx context.Context, tokens *access.Access, name string) error {
		return printSecret(tokens.CreateToken(ctx, api.CommandLine, access.Token{Name: name, Role: api.Role(role), Prefixes: prefixes}))
	})
	create.Flags().Var(oneOf(&role, string(api.Viewer), string(api.Operator), string(api.Locker)), "role", "viewer, operator or locker")
	create.Flags().StringArrayVar(&prefixes, "prefix", nil, "limit a locker to the keys that start with this `text`; may be repeated")
	add("reset NAME", "Give a token a new secret, and print it", oneName, func(ctx context.Context, tokens *access.Access, name string) error {
		return printSecret(tokens.ResetToken(ctx, api.CommandLine, name, nil))
	})
	add("remove NAME", "End a token", oneName, func(ctx context.Context, tokens *access.Access, name string) error {
		return tokens.RemoveToken(ctx, api.CommandLine, name, nil)
	})
	list := add("list", "List the tokens", cobra.NoArgs, func(ctx context.Context, tokens *access.Access, _ string) error {
		return listTokens(ctx, tokens, asJSON)
	})
	list.Aliases = []string{"ls"}
	list.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func oneName(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return errors.New("want one NAME")
	}
	return nil
}

func (s *settings) onTokens(task tokenTask) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if err := s.load(cmd); err != nil {
			return err
		}
		db, err := openExisting(cmd.Context(), s.Database)
		if err != nil {
			return failure(err)
		}
		defer db.Close()
		err = task(cmd.Context(), &access.Access{DB: db}, append(args, "")[0])
		if errors.As(err, new(*webapi.FieldError)) || errors.As(err, new(exit)) {
			return err
		}
		return failure(err)
	}
}

// openExisting makes no file: in the wrong directory, that would seem to work.
func openExisting(ctx context.Context, cfg database.Config) (*database.DB, error) {
	if _, err := os.Stat(cfg.Source); err != nil && sqlurl.IsFile(cfg.Source) && !sqlurl.MayBeDSN(cfg.Source) {
		return nil, fmt.Errorf("%w; name the database of 'dlock serve', which makes it on its first run", err)
	}
	return database.Open(ctx, cfg)
}

// printSecret puts nothing else on standard output, so that a script can keep it.
func printSecret(token access.NewToken, err error) error {
	if err != nil {
		return err
	}
	remark(fmt.Sprintf("the secret of the %s %s is shown only this once", token.Role, token.Name))
	return printText(token.Secret + "\n")
}

func listTokens(ctx context.Context, tokens *access.Access, asJSON bool) error {
	page, err := tokens.Tokens(ctx, api.Window{Limit: math.MaxInt32 - 1})
	if err != nil {
		return err
	} else if asJSON {
		return printJSON(page)
	}
	rows := table{{"NAME", "ROLE", "CREATED", "PREFIXES"}}
	for _, t := range page.Items {
		var prefixes []string
		for _, prefix := range t.Prefixes {
			prefixes = append(prefixes, display.Word(prefix))
		}
		rows = append(rows, []string{display.Word(t.Name), display.Word(string(t.Role)), t.CreatedAt.UTC().Format(time.RFC3339), strings.Join(prefixes, " ")})
	}
	return printText(rows.String())
}
