// Package sqlstore tests package dlocksql, and the guards' NewSQL, on real databases.
package sqlstore

import (
	"database/sql"
	"log/slog"
	"maps"
	"strings"
	"testing"
	"time"

	_ "github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/dlocksql"
	"github.com/go-dlock/dlock/driver/drivertest"
	"github.com/go-dlock/dlock/guard/sqlfence"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/sqltest"
)

const longTTL = 10 * time.Minute

var quiet = slog.New(slog.DiscardHandler)

// A rig is an empty database.
type rig struct {
	*testing.T
	server  *sqltest.Server // nil for a pair
	source  string
	dialect sqlfence.Dialect
	db      *sql.DB
}

func newRig(t *testing.T, server *sqltest.Server, source string) *rig {
	r := &rig{t, server, source, sqltest.Dialect(source), sqltest.Open(t, source)}
	if r.dialect == sqlfence.SQLite {
		r.exec("PRAGMA journal_mode = wal")
	}
	return r
}

func (r *rig) exec(statements ...string) {
	r.Helper()
	for _, statement := range statements {
		_, err := r.db.ExecContext(r.Context(), statement)
		testenv.OK(r, err)
	}
}

// count returns 0 for a table that is not there yet.
func (r *rig) count(from string) (n int) {
	r.Helper()
	if err := r.db.QueryRowContext(r.Context(), "SELECT count(*) FROM "+from).Scan(&n); err != nil {
		testenv.Contains(r, err.Error(), from)
	}
	return n
}

// pool returns another process's.
func (r *rig) pool() *sql.DB { return sqltest.Open(r, r.source) }

func (r *rig) backendOn(db *sql.DB) *dlocksql.Backend {
	backend, err := dlocksql.New(db, nil)
	testenv.OK(r, err)
	r.Cleanup(func() { testenv.OK(r, backend.Close()) })
	return backend
}

func (r *rig) clientOn(db *sql.DB, ttl time.Duration) *dlock.Client {
	return locktest.NewClient(r, r.backendOn(db), dlock.Config{TTL: ttl, Logger: quiet})
}

func (r *rig) client(ttl time.Duration) *dlock.Client { return r.clientOn(r.pool(), ttl) }

// proxied returns a pool whose traffic can be disturbed.
func (r *rig) proxied() (*sql.DB, *testenv.Proxy) {
	proxy := testenv.NewProxy(r, r.server.Addr)
	return sqltest.Open(r, strings.Replace(r.source, r.server.Addr, proxy.Addr, 1)), proxy
}

// awaitWaiters waits until n claims wait for the key "k".
func (r *rig) awaitWaiters(n int) {
	r.Helper()
	operator := r.client(longTTL)
	defer operator.Close()
	testenv.Await(r, "they wait", func() bool { return len(locktest.Inspect(r, operator, "k").Waiters) == n })
}

// The suite counts goroutines, so its first tests run alone, on one database after another.
func TestOnEveryDatabase(t *testing.T) {
	for name, start := range map[string]func(testing.TB) *sqltest.Server{"SQLite": sqltest.SQLite, "PostgreSQL": sqltest.StartPostgreSQL, "MySQL": sqltest.StartMySQL} {
		t.Run(name, func(t *testing.T) {
			server := start(t)
			drivertest.Run(t, drivertest.Config{ShortTTL: 1500 * time.Millisecond, NewStore: func(t *testing.T) drivertest.Store {
				r := newRig(t, server, server.NewDatabase(t))
				view := r.backendOn(r.pool())
				return drivertest.Store{
					Open:  func() driver.Backend { return r.backendOn(r.pool()) },
					Locks: func() int { return r.count("dlock_locks") },
					Waiters: func(key string) int {
						locks, err := view.Inspect(t.Context(), []string{key})
						testenv.OK(t, err)
						return len(locks[0].Waiters)
					},
				}
			}})
			tests := maps.Clone(anywhere)
			if server.Addr != "" {
				maps.Copy(tests, onServers)
			}
			for name, test := range tests {
				t.Run(name, func(t *testing.T) {
					t.Parallel()
					test(newRig(t, server, server.NewDatabase(t)))
				})
			}
			t.Parallel()
		})
	}
}

var anywhere = map[string]func(*rig){
	"renewal does not starve":          renewalDoesNotStarve,
	"a small pool is refused":          smallPool,
	"instances start together":         startTogether,
	"creation can be turned off":       noCreate,
	"a dead holder's row is swept":     sweep,
	"a long hold keeps its row short":  compaction,
	"a row that has gone is a loss":    vanishedRow,
	"an unreadable row grants nothing": unreadableRow,
	"format 1 is read":                 storedFormat,
	"a URL opens it":                   byURL,
	"a request runs once":              runsOnce,
	"a result commits with its work":   resultInTransaction,
	"a response commits with its work": responseInTransaction,
	"a response commits in Gin":        responseInGin,
	"a job runs once":                  jobRunsOnce,
	"a limit is shared":                sharedLimit,
	"expired records are pruned":       pruning,
}

var onServers = map[string]func(*rig){
	"lost replies change nothing":        lostReplies,
	"a late request restores nothing":    lateRequest,
	"a late request of a ticket":         lateRequestOfATicket,
	"a cut-off holder blocks for a TTL":  cutOff,
	"a local hand-over needs no poll":    localHandOver,
	"sessions may be set in any way":     anySession,
	"a locked table is named":            lockedTable,
	"a refusal is named at once":         refusals,
	"a stalled insert has a new token":   stalledInsert,
	"a silent server holds up no caller": silentServer,
	"a late grant is no lease":           lateGrant,
	"an expired waiter queues again":     expiredWaiter,
	"a hold outlasts its connections":    brokenConnections,
	"the database's deadlock is retried": databasesOwnDeadlock,
	"a stall keeps the reserve":          stallKeepsTheReserve,
	"a hold outlasts a silent failover":  silentFailover,
	"a snapshot keeps later entries":     lateCompaction,
	"results go through the pool":        resultsUseThePool,
}
