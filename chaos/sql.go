//go:build unix

package chaos

import (
	"testing"

	"github.com/go-dlock/dlock/chaos/history"
	"github.com/go-dlock/dlock/chaos/plan"
	"github.com/go-dlock/dlock/internal/sqlcall"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/sqltest"
)

func startPostgreSQL(t testing.TB) *store { return newSQLStore(t, sqltest.StartPostgreSQLPair(t)) }

func startMySQL(t testing.TB) *store { return newSQLStore(t, sqltest.StartMariaDBPair(t)) }

func newSQLStore(t testing.TB, pair *sqltest.Pair) *store {
	s := &store{
		Store: plan.Store{Kind: plan.SQL, Addrs: []string{pair.Addr}, URL: pair.Source}, t: t,
		servers: []string{pair.Addr}, isHealthy: pair.IsHealthy,
		leftovers: func() []string { return rowsLeft(t, pair.Source) },
		faults: []fault{
			ofStore("crash and restart", history.Outage, func(*run) func() { return pair.Crash() }),
			ofStore("frozen primary", history.Outage, func(*run) func() { return pair.Freeze() }),
			ofStore("frozen standby", history.Outage, func(*run) func() { return pair.FreezeStandby() }),
			ofStore("failover from a crashed primary", history.Outage, func(*run) func() { return pair.FailOver() }),
		},
	}
	return s.withClocks(history.EndsLeases, pair.Host)
}

// rowsLeft leaves out the rows that have expired, and wait for a sweep.
func rowsLeft(t testing.TB, source string) (left []string) {
	db := sqltest.Open(t, source)
	defer db.Close()
	rows, err := db.QueryContext(t.Context(), "SELECT name, log FROM dlock_locks WHERE expires_at > "+(&sqlcall.Session{Dialect: sqlcall.DialectNamed(string(sqltest.Dialect(source)))}).Now())
	testenv.OK(t, err)
	defer rows.Close()
	for rows.Next() {
		var name, log string
		testenv.OK(t, rows.Scan(&name, &log))
		left = append(left, name+": "+log)
	}
	testenv.OK(t, rows.Err())
	return left
}
