package fence

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver/dlockmem"
	"github.com/go-dlock/dlock/guard/sqlfence"
)

// A holder that has been overtaken cannot write.
func Example() {
	ctx := context.Background()
	client, _ := dlock.New(dlockmem.New(), nil)
	defer client.Close()
	db, _ := sql.Open("sqlite", ":memory:")
	defer db.Close()
	db.SetMaxOpenConns(1) // each would have a memory of its own
	_ = sqlfence.SQLite.Install(ctx, db)

	sell := func(lease *dlock.Lease) error {
		tx, err := db.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		if err := sqlfence.SQLite.Check(ctx, tx, lease); err != nil {
			return err // and tx is rolled back
		}
		// Read and write here.
		return tx.Commit()
	}

	old, _ := client.Mutex("stock:42").Lock(ctx)
	_ = old.Unlock() // as if it had expired during a pause
	current, _ := client.Mutex("stock:42").Lock(ctx)
	defer current.Unlock()

	fmt.Println(sell(current))
	fmt.Println(errors.Is(sell(old), sqlfence.ErrStale))
	// Output:
	// <nil>
	// true
}
