// Package sqltest starts real PostgreSQL and MariaDB servers on loopback.
//
// The library requires no SQL driver, so a test imports those that it needs:
// pgx's stdlib, go-sql-driver/mysql and modernc.org/sqlite.
package sqltest

import (
	"crypto/rand"
	"database/sql"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-dlock/dlock/guard/sqlfence"
	"github.com/go-dlock/dlock/internal/testenv"
)

// A Server makes empty databases.
type Server struct {
	Addr string // empty for SQLite

	url     func(database string) string // nil for SQLite
	builtIn string                       // a database that it starts with
}

// Each runs test on each kind of database, in parallel.
func Each(t *testing.T, test func(*testing.T, *Server)) {
	for name, start := range map[string]func(testing.TB) *Server{"SQLite": SQLite, "PostgreSQL": StartPostgreSQL, "MySQL": StartMySQL} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, start(t))
		})
	}
}

// SQLite returns a Server whose databases are files.
func SQLite(testing.TB) *Server { return &Server{} }

// NewDatabase returns what --db would take for a new database.
func (s *Server) NewDatabase(t testing.TB) (source string) {
	t.Helper()
	if s.url == nil {
		path := filepath.Join(t.TempDir(), "test.db")
		testenv.OK(t, os.WriteFile(path, nil, 0o600))
		return path
	}
	name := "test_" + strings.ToLower(rand.Text())
	db := Open(t, s.url(s.builtIn))
	defer db.Close()
	_, err := db.ExecContext(t.Context(), "CREATE DATABASE "+name)
	testenv.OK(t, err)
	return s.url(name)
}

// Open returns the database at source, for the length of the test.
func Open(t testing.TB, source string) *sql.DB {
	t.Helper()
	db, err := Connect(source)
	testenv.OK(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// Connect is like Open, outside a test.
func Connect(source string) (*sql.DB, error) {
	switch Dialect(source) {
	case sqlfence.PostgreSQL:
		return sql.Open("pgx", source+"&default_query_exec_mode=cache_describe") // which a pooler allows
	case sqlfence.MySQL:
		return sql.Open("mysql", mysqlDSN(source))
	default:
		return sql.Open("sqlite", source+"?_pragma=busy_timeout(10000)&_pragma=foreign_keys(on)&_txlock=immediate")
	}
}

func mysqlDSN(source string) string {
	user, rest, _ := strings.Cut(strings.TrimPrefix(source, "mysql://"), "@")
	addr, database, _ := strings.Cut(rest, "/")
	return user + "@tcp(" + addr + ")/" + database
}

// BackendURL returns what --backend would take for the database at source.
func BackendURL(source string) string {
	if Dialect(source) == sqlfence.SQLite {
		return "sqlite://" + source
	}
	return source
}

// Dialect returns the kind of the database at source.
func Dialect(source string) sqlfence.Dialect {
	switch scheme, _, _ := strings.Cut(source, "://"); scheme {
	case "postgres":
		return sqlfence.PostgreSQL
	case "mysql":
		return sqlfence.MySQL
	default:
		return sqlfence.SQLite
	}
}

// A home is a directory and a port for one server.
type home struct {
	testing.TB
	dir  string
	port *testenv.Port
	host *testenv.Host

	keepsRoot bool // the server is run by whoever runs the tests
}

func newHome(t testing.TB) home {
	dir, err := os.MkdirTemp("", "dlock-sql") // another user could not reach the test's own
	testenv.OK(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	testenv.OK(t, giveAway(dir))
	port, err := testenv.ReservePort()
	testenv.OK(t, err)
	t.Cleanup(port.Free)
	return home{TB: t, dir: dir, port: port, host: testenv.NetworkOf(t).AddHost()}
}

func (h home) command(program string, args ...string) *exec.Cmd {
	cmd := h.host.Command(program, args...)
	cmd.Dir = h.dir
	if !h.keepsRoot {
		dropRoot(cmd)
	}
	return cmd
}

func (h home) prepare(program string, args ...string) {
	if output, err := h.command(program, args...).CombinedOutput(); err != nil {
		h.Fatalf("%s: %v\n%s", program, err, output)
	}
}

func (h home) serve(ready string, program string, args ...string) *testenv.Process {
	p, err := testenv.Launch(h.command(program, args...))
	testenv.OK(h, err)
	h.Cleanup(p.Kill)
	testenv.OK(h, p.AwaitOutput(ready))
	return p
}
