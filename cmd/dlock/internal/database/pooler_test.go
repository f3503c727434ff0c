package database

import (
	"cmp"
	"sync"
	"testing"

	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/sqltest"
)

// With one session in the pool, whatever is left in it is there for the next client to see.
func TestPgBouncerInTransactionModeIsLeftNoSessionState(t *testing.T) {
	t.Parallel()
	source := sqltest.StartPgBouncer(t, 1).NewDatabase(t)
	manyOpenAtOnce(t, source)
	db := openAt(t, source)
	var clients sync.WaitGroup
	for range 20 {
		clients.Go(func() {
			err := db.Update(t.Context(), func(tx *Tx) error {
				limit, err := One[string](tx, "SHOW idle_in_transaction_session_timeout")
				if limit == "0" {
					t.Error("a transaction may be idle for ever")
				}
				return cmp.Or(err, tx.Exec("UPDATE dlock_shop SET audit_days = audit_days + ?", 1))
			})
			if err := cmp.Or(err, db.Ping(t.Context())); err != nil {
				t.Error(err)
			}
		})
	}
	clients.Wait()

	for query, want := range map[string]string{
		"SHOW idle_in_transaction_session_timeout":                  "0",
		"SELECT COUNT(*) FROM pg_locks WHERE locktype = 'advisory'": "0",
		"SELECT COUNT(*) FROM pg_prepared_statements":               "0",
		"SELECT audit_days FROM dlock_shop":                         "385",
	} {
		var got string
		testenv.OK(t, sqltest.Open(t, source).QueryRowContext(t.Context(), query).Scan(&got))
		testenv.Equal(t, query, got, want)
	}
}
