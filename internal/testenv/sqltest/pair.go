//go:build unix

package sqltest

import (
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/go-dlock/dlock/internal/testenv"
)

// A Pair is a primary and its synchronous standby. The primary keeps one address
// through a failover, as under a hosted service.
type Pair struct {
	Source string // of an empty database
	Addr   string
	Host   *testenv.Host // of both servers, if they were started in a testenv.Network

	t                testing.TB
	kind             replicator
	home             home
	standbyPort      *testenv.Port
	primary, standby node
	copies           int // of the data, so far
}

type node struct {
	*testenv.Process
	data string
}

// A replicator is how one kind of server does each step.
type replicator struct {
	crash     os.Signal
	start     func(data string, port int) *testenv.Process
	follow    func(data string) *testenv.Process // makes a standby
	drain     func(standby *sql.DB)              // has it apply all that it has received
	promote   func(primary *sql.DB)
	url       func(addr, database string) string
	builtIn   string
	countSync string // a query for the number of synchronous standbys
}

func newPair(t testing.TB) *Pair {
	p := &Pair{t: t, home: newHome(t), standbyPort: newHome(t).port}
	p.Addr, p.Host = p.home.port.Addr, p.home.host
	return p
}

func (p *Pair) begin() *Pair {
	p.primary = node{p.kind.start("data", p.home.port.Number), "data"}
	p.addStandby()
	testenv.Await(p.t, "the standby is synchronous", p.IsHealthy)
	p.Source = (&Server{builtIn: p.kind.builtIn, url: func(database string) string { return p.kind.url(p.Addr, database) }}).NewDatabase(p.t)
	return p
}

func (p *Pair) addStandby() {
	p.copies++
	data := fmt.Sprint("data", p.copies)
	p.standby = node{p.kind.follow(data), data}
}

func (p *Pair) stop(n node) {
	n.Signal(p.t, p.kind.crash)
	n.ExitCode(p.t)
}

// on calls use with a connection of its own to the server at addr.
func (p *Pair) on(addr string, use func(*sql.DB)) {
	db, err := Connect(p.kind.url(addr, p.kind.builtIn))
	testenv.OK(p.t, err)
	defer db.Close()
	use(db)
}

func (p *Pair) exec(db *sql.DB, statements ...string) {
	for _, statement := range statements {
		_, err := db.ExecContext(p.t.Context(), statement)
		testenv.OK(p.t, err)
	}
}

// IsHealthy reports whether the primary has a synchronous standby.
func (p *Pair) IsHealthy() (healthy bool) {
	p.on(p.Addr, func(db *sql.DB) {
		var standbys int
		healthy = db.QueryRowContext(p.t.Context(), p.kind.countSync).Scan(&standbys) == nil && standbys > 0
	})
	return healthy
}

// Crash ends the primary without a checkpoint.
func (p *Pair) Crash() (restart func()) {
	p.stop(p.primary)
	return func() { p.primary.Process = p.kind.start(p.primary.data, p.home.port.Number) }
}

// Freeze pauses the primary, with the processes of its sessions.
func (p *Pair) Freeze() (thaw func()) { return p.freeze(p.primary) }

// FreezeStandby makes every commit wait.
func (p *Pair) FreezeStandby() (thaw func()) { return p.freeze(p.standby) }

func (p *Pair) freeze(n node) (thaw func()) {
	thawParent := n.Freeze(p.t)
	children, _ := exec.Command("pgrep", "-P", strconv.Itoa(n.ID())).Output() // it fails if there are none
	send := func(sig syscall.Signal) {
		for child := range strings.FieldsSeq(string(children)) {
			id, _ := strconv.Atoi(child)
			_ = syscall.Kill(id, sig) // it may have ended
		}
	}
	send(syscall.SIGSTOP)
	return func() {
		send(syscall.SIGCONT)
		thawParent()
	}
}

// FailOver crashes the primary for good, and moves the standby to its address.
// That serves reads alone until promote is called, which also gives it a new standby.
func (p *Pair) FailOver() (promote func()) {
	p.stop(p.primary)
	p.on(p.standbyPort.Addr, p.kind.drain)
	p.stop(p.standby)
	p.primary = node{p.kind.start(p.standby.data, p.home.port.Number), p.standby.data}
	return func() {
		p.on(p.Addr, p.kind.promote)
		p.addStandby()
	}
}

// StartPostgreSQLPair runs a Pair for the length of the test.
func StartPostgreSQLPair(t testing.TB) *Pair {
	p := newPair(t)
	p.home.initPostgres()
	start := func(data string, port int) *testenv.Process {
		// A shutdown waits for a client that is cut off while it connects, until authentication_timeout.
		return p.home.servePostgres(data, port, "-c", "authentication_timeout=5s", "-c", "synchronous_standby_names=*", "-c", "wal_retrieve_retry_interval=100ms", "-c", "wal_keep_size=1GB")
	}
	p.kind = replicator{
		crash: syscall.SIGQUIT, start: start, builtIn: "postgres", url: postgresURL,
		follow: func(data string) *testenv.Process {
			p.home.prepare(locatePostgres(t, "pg_basebackup"), "-D", data, "-h", "127.0.0.1", "-p", strconv.Itoa(p.home.port.Number), "-U", "test", "-R", "-N", "-c", "fast")
			return start(data, p.standbyPort.Number)
		},
		drain:     func(*sql.DB) {}, // it replays its files when it starts
		promote:   func(db *sql.DB) { p.exec(db, "SELECT pg_promote()") },
		countSync: "SELECT count(*) FROM pg_stat_replication WHERE sync_state = 'sync'",
	}
	return p.begin()
}

// StartMariaDBPair runs a Pair for the length of the test.
func StartMariaDBPair(t testing.TB) *Pair {
	p := newPair(t)
	program := testenv.Locate(t, "mariadbd", "/usr/sbin")
	p.home.initMariaDB("empty")
	clone := func(data string) { p.home.prepare("cp", "-R", "empty", data) }
	promoted := map[string]bool{"data": true}
	start := func(data string, port int) *testenv.Process {
		isPrimary := port == p.home.port.Number
		return p.home.serveMySQL(program, data, port, "--innodb-log-file-size=8M", "--innodb-flush-log-at-trx-commit=2", "--skip-slave-start",
			"--log-bin=binlog", "--relay-log=relay", "--log-slave-updates", "--binlog-format=row", "--server-id=1"+strings.TrimPrefix(data, "data"),
			fmt.Sprint("--transaction-read-only=", isPrimary && !promoted[data]), fmt.Sprint("--rpl-semi-sync-master-enabled=", isPrimary),
			"--rpl-semi-sync-slave-enabled", "--rpl-semi-sync-master-timeout=86400000", "--rpl-semi-sync-master-wait-point=after_sync")
	}
	p.kind = replicator{
		crash: syscall.SIGKILL, start: start, builtIn: "mysql", url: mysqlURL,
		follow: func(data string) *testenv.Process {
			clone(data)
			standby := start(data, p.standbyPort.Number)
			p.on(p.standbyPort.Addr, func(db *sql.DB) {
				p.exec(db, fmt.Sprintf("CHANGE MASTER TO master_host='127.0.0.1', master_port=%d, master_user='root', master_use_gtid=slave_pos, master_connect_retry=1", p.home.port.Number), "START SLAVE")
			})
			// The standby counts as synchronous at once, but holds up every commit until it has fetched the whole log.
			p.on(p.Addr, func(db *sql.DB) { p.exec(db, "DROP DATABASE IF EXISTS nothing") })
			return standby
		},
		drain: func(db *sql.DB) {
			testenv.Await(t, "the standby has applied its relay log", func() bool {
				status := p.slaveStatus(db)
				return status["Slave_IO_Running"] != "Yes" && strings.Contains(status["Slave_SQL_Running_State"], "has read all relay log")
			})
			p.exec(db, "STOP SLAVE", "RESET SLAVE ALL")
		},
		promote: func(db *sql.DB) {
			promoted[p.primary.data] = true
			p.exec(db, "SET GLOBAL tx_read_only = 0")
		},
		countSync: "SELECT variable_value FROM information_schema.global_status WHERE variable_name = 'Rpl_semi_sync_master_clients'",
	}
	clone("data")
	return p.begin()
}

func (p *Pair) slaveStatus(db *sql.DB) map[string]string {
	rows, err := db.QueryContext(p.t.Context(), "SHOW SLAVE STATUS")
	testenv.OK(p.t, err)
	defer rows.Close()
	names, err := rows.Columns()
	testenv.OK(p.t, err)
	values, targets, status := make([]sql.NullString, len(names)), make([]any, len(names)), make(map[string]string)
	for i := range values {
		targets[i] = &values[i]
	}
	for rows.Next() {
		testenv.OK(p.t, rows.Scan(targets...))
	}
	testenv.OK(p.t, rows.Err())
	for i, name := range names {
		status[name] = values[i].String
	}
	return status
}
