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
	err := client.Mutex("stock:42").Do(context.Background(), func(ctx context.Context) error {
		lease, _ := dlock.FromContext(ctx, "stock:42")
		tx, err := db.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		if err := sqlfence.PostgreSQL.Check(ctx, tx, lease); err != nil {
			return err // ErrStale after a pause, and tx is rolled back
		}
		// Read and write here.
		return tx.Commit()
	})
	if err != nil {
		log.Print(err)
	}
}
