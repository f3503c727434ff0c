package sqltest

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"

	"github.com/go-dlock/dlock/internal/testenv"
)

// StartPostgreSQL runs a server for the length of the test, behind PgBouncer if DLOCK_TEST_PGBOUNCER is set.
func StartPostgreSQL(t testing.TB) *Server {
	t.Helper()
	if os.Getenv("DLOCK_TEST_PGBOUNCER") != "" {
		return StartPgBouncer(t, 10)
	}
	return postgresAt(startPostgres(t).Addr)
}

// StartPgBouncer runs PostgreSQL behind a pooler in transaction mode, with so many sessions for each database.
func StartPgBouncer(t testing.TB, sessions int) *Server {
	t.Helper()
	program, h := testenv.Locate(t, "pgbouncer", "/usr/sbin"), newHome(t)
	testenv.OK(t, os.WriteFile(filepath.Join(h.dir, "pgbouncer.ini"), fmt.Appendf(nil, `[databases]
* = host=127.0.0.1 port=%d user=test
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = %d
max_client_conn = 500
server_idle_timeout = 2
`, startPostgres(t).Number, h.port.Number, sessions), 0o644))
	h.serve("process up", program, "pgbouncer.ini")

	// Debian 12 has PgBouncer 1.18, which exits if the sender of a cancel request hangs up before it is done.
	filter := testenv.NewProxy(t, h.port.Addr)
	filter.Apply(func(c *testenv.Chunk) bool { return !bytes.HasPrefix(c.Data, cancelRequest) || testenv.Sever(c) })
	return postgresAt(filter.Addr)
}

// cancelRequest is the length and the code with which that message begins.
var cancelRequest = []byte{0, 0, 0, 16, 0x04, 0xd2, 0x16, 0x2e}

func postgresURL(addr, database string) string {
	return "postgres://test@" + addr + "/" + database + "?sslmode=disable"
}

func mysqlURL(addr, database string) string { return "mysql://root@" + addr + "/" + database }

func postgresAt(addr string) *Server {
	return &Server{Addr: addr, builtIn: "postgres", url: func(database string) string { return postgresURL(addr, database) }}
}

func locatePostgres(t testing.TB, program string) string {
	t.Helper()
	return testenv.Locate(t, program, "/usr/lib/postgresql/*/bin")
}

func (h home) initPostgres() {
	h.prepare(locatePostgres(h, "initdb"), "-D", "data", "-U", "test", "-A", "trust", "-E", "UTF8", "--locale", "C", "--no-sync")
}

func (h home) servePostgres(data string, port int, settings ...string) *testenv.Process {
	args := append([]string{"-D", data, "-h", "127.0.0.1", "-p", strconv.Itoa(port), "-k", "", "-F", "-N", "200"}, settings...)
	p := h.serve("database system is ready to accept", locatePostgres(h, "postgres"), args...)
	h.Cleanup(func() { // if it were killed, it would leave its shared memory behind
		p.Signal(h, syscall.SIGQUIT)
		p.ExitCode(h)
	})
	return p
}

func startPostgres(t testing.TB, settings ...string) *testenv.Port {
	t.Helper()
	h := newHome(t)
	h.initPostgres()
	h.servePostgres("data", h.port.Number, settings...)
	return h.port
}

// StartMySQL runs MariaDB for the length of the test, or the mysqld that DLOCK_TEST_MYSQL names.
func StartMySQL(t testing.TB) *Server { return startMySQL(t) }

func startMySQL(t testing.TB, settings ...string) *Server {
	t.Helper()
	mysqld := os.Getenv("DLOCK_TEST_MYSQL")
	program, h := testenv.Locate(t, cmp.Or(mysqld, "mariadbd"), "/usr/sbin"), newHome(t)
	own := []string{"--innodb-log-file-size=8M"}
	if mysqld == "" {
		h.initMariaDB("data")
	} else {
		// It may be installed under root's home. It ignores --user for anyone else.
		h.keepsRoot, own = true, []string{"--user=root", "--mysqlx=off", "--skip-log-bin"}
		h.prepare(program, append(h.mysqlArgs("data"), "--user=root", "--initialize-insecure")...)
	}
	h.serveMySQL(program, "data", h.port.Number, append(own, settings...)...)
	return &Server{Addr: h.port.Addr, builtIn: "mysql", url: func(database string) string { return mysqlURL(h.port.Addr, database) }}
}

func (h home) mysqlArgs(data string) []string {
	return []string{"--no-defaults", "--datadir=" + filepath.Join(h.dir, data), "--tmpdir=" + h.dir, "--innodb-flush-log-at-trx-commit=0"}
}

func (h home) initMariaDB(data string) {
	testenv.Require(h, "mariadb-install-db")
	h.prepare("mariadb-install-db", append(h.mysqlArgs(data), "--innodb-log-file-size=8M", "--auth-root-authentication-method=normal", "--skip-test-db")...)
}

func (h home) serveMySQL(program, data string, port int, settings ...string) *testenv.Process {
	address := []string{"--bind-address=127.0.0.1", "--port=" + strconv.Itoa(port), "--socket=" + filepath.Join(h.dir, data+".socket"), "--max-connections=500"}
	return h.serve("ready for connections", program, slices.Concat(h.mysqlArgs(data), address, settings)...)
}

// StartFlushing runs both kinds of server with every commit flushed to disk, for
// a benchmark. It returns a database on each, as pgx and go-sql-driver take it.
func StartFlushing(t testing.TB) (postgres, mysql string) {
	mysqlServer := startMySQL(t, "--innodb-flush-log-at-trx-commit=1", "--innodb-log-file-size=96M")
	return postgresAt(startPostgres(t, "-c", "fsync=on").Addr).NewDatabase(t), mysqlDSN(mysqlServer.NewDatabase(t))
}
