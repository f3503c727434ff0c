package sqltest

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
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
	return postgresAt(startPostgres(t))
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
	return postgresAt(h.port)
}

func postgresAt(port *testenv.Port) *Server {
	return &Server{builtIn: "postgres", url: func(database string) string {
		return "postgres://test@" + port.Addr + "/" + database + "?sslmode=disable"
	}}
}

func startPostgres(t testing.TB) *testenv.Port {
	t.Helper()
	const debian = "/usr/lib/postgresql/*/bin"
	initdb, postgres, h := testenv.Locate(t, "initdb", debian), testenv.Locate(t, "postgres", debian), newHome(t)
	h.prepare(initdb, "-D", "data", "-U", "test", "-A", "trust", "-E", "UTF8", "--locale", "C", "--no-sync")
	p := h.serve("ready to accept connections", postgres, "-D", "data", "-h", "127.0.0.1", "-p", strconv.Itoa(h.port.Number), "-k", "", "-F", "-N", "200")
	t.Cleanup(func() { // if it were killed, it would leave its shared memory behind
		p.Signal(t, syscall.SIGQUIT)
		p.ExitCode(t)
	})
	return h.port
}

// StartMySQL runs MariaDB for the length of the test, or the mysqld that DLOCK_TEST_MYSQL names.
func StartMySQL(t testing.TB) *Server {
	t.Helper()
	mysqld := os.Getenv("DLOCK_TEST_MYSQL")
	program, h := testenv.Locate(t, cmp.Or(mysqld, "mariadbd"), "/usr/sbin"), newHome(t)
	args := []string{"--no-defaults", "--datadir=" + filepath.Join(h.dir, "data"), "--tmpdir=" + h.dir, "--innodb-flush-log-at-trx-commit=0"}
	if mysqld == "" {
		testenv.Require(t, "mariadb-install-db")
		args = append(args, "--innodb-log-file-size=8M")
		h.prepare("mariadb-install-db", append(args, "--auth-root-authentication-method=normal", "--skip-test-db")...)
	} else {
		// It may be installed under root's home. It ignores --user for anyone else.
		h.keepsRoot, args = true, append(args, "--user=root")
		h.prepare(program, append(args, "--initialize-insecure")...)
		args = append(args, "--mysqlx=off", "--skip-log-bin")
	}
	h.serve("ready for connections", program,
		append(args, "--bind-address=127.0.0.1", "--port="+strconv.Itoa(h.port.Number), "--socket="+filepath.Join(h.dir, "socket"))...)
	return &Server{builtIn: "mysql", url: func(database string) string { return "mysql://root@" + h.port.Addr + "/" + database }}
}
