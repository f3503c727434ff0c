package dlocksql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/driverkit"
	"github.com/go-dlock/dlock/internal/findings"
	"github.com/go-dlock/dlock/internal/message"
	"github.com/go-dlock/dlock/internal/sqlcall"
)

// settings are a server's, by name, with their values in lower case.
type settings map[string]string

var settingsQueries = map[sqlcall.Dialect]string{
	sqlcall.PostgreSQL: `SELECT name, setting FROM pg_settings WHERE name IN ('server_version', 'fsync', 'synchronous_commit', 'synchronous_standby_names')
		UNION ALL SELECT 'standbys', count(*)::text FROM pg_stat_replication`,
	sqlcall.MySQL: `SHOW VARIABLES WHERE Variable_name IN ('version', 'innodb_flush_log_at_trx_commit', 'log_bin', 'sync_binlog', 'binlog_format',
		'rpl_semi_sync_master_enabled', 'rpl_semi_sync_source_enabled', 'rpl_semi_sync_master_timeout', 'rpl_semi_sync_source_timeout', 'wsrep_on')`,
	sqlcall.SQLite: `SELECT 'version', sqlite_version() UNION ALL SELECT 'synchronous', synchronous FROM pragma_synchronous
		UNION ALL SELECT 'journal_mode', journal_mode FROM pragma_journal_mode`,
}

// Diagnose implements [driver.Diagnoser].
func (b *Backend) Diagnose(ctx context.Context) []driver.Finding {
	var r findings.Report
	var dialect sqlcall.Dialect
	found := make(settings)
	_, err := b.db.Call(ctx, nil, func(s *sqlcall.Session) error {
		var name, value string
		dialect = s.Dialect
		return s.Query(settingsQueries[dialect], func() { found[name] = strings.ToLower(value) }, &name, &value)
	})
	switch {
	case sqlcall.IsPermanent(err):
		r.Danger("permissions", message.Cause(err),
			message.New("fix-sql-user", "check the user, the password and the database's name, and that the user may read and write dlock_locks"))
		return r.Findings
	case err != nil:
		r.Danger("reachability", message.Cause(err), message.New("fix-sql-address", "check the address, the firewall, and whether the server wants TLS"))
		return r.Findings
	}
	r.OK("reachability", message.New("has-table", "the database answers, and has the table dlock_locks"))
	r.OK("version", findings.Version(fmt.Sprint(dialect), cmp.Or(found["server_version"], found["version"])))
	r.Latency(func() error { return b.pool.PingContext(ctx) })
	r.Clock(func() (time.Time, error) {
		var now int64
		_, err := b.db.Call(ctx, nil, func(s *sqlcall.Session) error { return s.Query("SELECT "+s.Now(), nil, &now) })
		return time.UnixMicro(now), err
	})
	map[sqlcall.Dialect]func(*findings.Report){
		sqlcall.PostgreSQL: found.judgePostgreSQL, sqlcall.MySQL: found.judgeMySQL, sqlcall.SQLite: found.judgeSQLite,
	}[dialect](&r)

	switch handOver, err := b.rehearse(ctx); {
	case errors.Is(err, driverkit.ErrNotExclusive):
		r.Danger("exclusion", message.Cause(err), message.New("fix-one-primary", "connect to one primary, and not through a proxy that spreads statements over several"))
	case sqlcall.IsPermanent(err):
		r.Danger("permissions", message.Cause(err), message.New("fix-grants", "give the user SELECT, INSERT, UPDATE and DELETE on dlock_locks"))
	case err != nil:
		r.Danger("locking", message.Cause(err), findings.RemoveCause)
	default:
		r.Rehearsed(handOver, driverkit.RacedKeys)
		r.OK("permissions", findings.Permitted)
	}
	return r.Findings
}

var (
	flushed     = message.New("flushed", "commits are flushed to disk, so locks survive a crash")
	synchronous = message.New("synchronous", "commits wait for a standby, so locks survive a failover to it")
)

func set(name, wanted string) message.Message {
	return message.New("fix-set", "set {name} = {wanted}", name, wanted)
}

func (s settings) judgePostgreSQL(r *findings.Report) {
	switch {
	case s["fsync"] == "off":
		r.Warn("persistence", message.New("no-fsync", "fsync is off, so a crash can forget a lock and grant it twice"), set("fsync", "on"))
	case s["synchronous_commit"] == "off":
		r.Warn("persistence", message.New("asynchronous-commit", "synchronous_commit is off, so a crash can forget a lock and grant it twice"),
			message.New("fix-commit", "set synchronous_commit = on, at least for dlock's user"))
	default:
		r.OK("persistence", flushed)
	}
	switch waits := s["synchronous_commit"] != "off" && s["synchronous_commit"] != "local"; {
	case s["synchronous_standby_names"] != "" && waits:
		r.OK("replicas", synchronous)
	case s["standbys"] != "0":
		r.Warn("replicas", message.New("standby-unawaited", "commits wait for no standby, and a failover to a replica that lags can grant a lock twice"),
			message.New("fix-standby", "set synchronous_standby_names and synchronous_commit = on, or rely on fencing"))
	default:
		r.OK("replicas", message.New("no-standby", "it has no standby"))
	}
}

func (s settings) judgeMySQL(r *findings.Report) {
	switch {
	case s["innodb_flush_log_at_trx_commit"] == "0" || s["innodb_flush_log_at_trx_commit"] == "2":
		r.Warn("persistence", message.New("commits-unflushed", "commits are not flushed, so a crash can forget a lock and grant it twice"), set("innodb_flush_log_at_trx_commit", "1"))
	case s["log_bin"] == "on" && s["sync_binlog"] != "1":
		r.Warn("persistence", message.New("binlog-unflushed", "the binary log is not flushed at each commit, so a crash can forget a lock and grant it twice"), set("sync_binlog", "1"))
	default:
		r.OK("persistence", flushed)
	}
	timeout, _ := time.ParseDuration(cmp.Or(s["rpl_semi_sync_source_timeout"], s["rpl_semi_sync_master_timeout"]) + "ms") // 0 if it is huge
	switch semiSync := s["rpl_semi_sync_source_enabled"] == "on" || s["rpl_semi_sync_master_enabled"] == "on"; {
	case s["wsrep_on"] == "on":
		r.Warn("replicas", message.New("galera", "it is a Galera node, and the nodes' clocks may differ"),
			message.New("fix-galera", "send all of dlock's connections to one node"))
	case s["log_bin"] != "on":
		r.OK("replicas", message.New("no-binlog", "it has no binary log, and so no replica"))
	case s["binlog_format"] == "statement":
		r.Warn("replicas", message.New("statement-binlog", "a replica runs each statement at its own time, and gets other tokens"), set("binlog_format", "ROW"))
	case !semiSync:
		r.Warn("replicas", message.New("replica-unawaited", "commits wait for no replica, and a failover to a replica that lags can grant a lock twice"),
			message.New("fix-semisync", "if it has replicas, turn on semisynchronous replication, or rely on fencing"))
	case timeout > 0 && timeout < time.Hour:
		r.Warn("replicas", message.New("replica-timeout", "commits stop waiting for a replica after {timeout}, and a failover to a replica that lags can grant a lock twice", timeout),
			message.New("fix-semisync-timeout", "raise the semisynchronous timeout to hours, or rely on fencing"))
	default:
		r.OK("replicas", synchronous)
	}
}

func (s settings) judgeSQLite(r *findings.Report) {
	if s["synchronous"] == "0" || (s["synchronous"] == "1" && s["journal_mode"] == "wal") {
		r.OK("persistence", message.New("sqlite-unflushed", "commits are not flushed, but a crash of the machine ends every holder too"))
	} else {
		r.OK("persistence", flushed)
	}
	if s["journal_mode"] != "wal" {
		r.Warn("journal", message.New("journal-mode", "its mode is {mode}, in which any reader holds up renewals", s["journal_mode"]),
			message.New("fix-wal", "run PRAGMA journal_mode = wal"))
	}
}

func (b *Backend) rehearse(ctx context.Context) (handOver time.Duration, _ error) {
	rival, err := New(b.pool, &Config{NoCreate: true})
	if err != nil {
		return 0, err
	}
	defer rival.Close()
	keys := make([]string, driverkit.RacedKeys)
	for i := range keys {
		keys[i] = driverkit.RehearsalKey()
	}
	const ttl = time.Minute
	handOver, err = driverkit.Rehearse(ctx, b, rival, driverkit.RehearsalKey(), ttl)
	if err != nil {
		return 0, err
	}
	return handOver, driverkit.Race(ctx, [2]driver.Backend{b, rival}, keys, ttl)
}
