package sqlfence_test

import (
	"context"
	"database/sql"
	"log"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/guard/sqlfence"
)

var (
	client *dlock.Client
	db     *sql.DB // on which sqlfence.PostgreSQL.Install has run
)

// A holder that has been overtaken cannot write.
func Example() {
	err := sqlfence.PostgreSQL.Do(context.Background(), client.Mutex("stock:42"), db, func(ctx context.Context, tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, "UPDATE products SET stock = stock - 1 WHERE id = 42")
		return err
	})
	if err != nil {
		log.Print(err)
	}
}
