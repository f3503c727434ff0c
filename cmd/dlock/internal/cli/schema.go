package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/go-dlock/dlock/driver/dlocksql"
)

const schemaHelp = `Print the statements that create the tables for locks and guards in a database.

dlock creates them on first use. If its user may not, run these as one who may,
and add create_tables=false to the backend's URL.`

func newSchema() *cobra.Command {
	return &cobra.Command{
		Use: "schema postgres|mysql|sqlite", Short: "Print the tables for locks in a SQL database", Long: schemaHelp,
		Example: "  dlock schema postgres | psql shop", ValidArgs: []string{"postgres", "mysql", "sqlite"},
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("want postgres, mysql or sqlite")
			}
			statements, err := dlocksql.Schema(args[0])
			if err != nil {
				return err
			}
			return printText(strings.Join(statements, ";\n") + ";\n")
		},
	}
}
