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
	var r driverkit.Report
	var dialect sqlcall.Dialect
	found := make(settings)
	_, err := b.db.Call(ctx, nil, func(s *sqlcall.Session) error {
		var name, value string
		dialect = s.Dialect
		return s.Query(settingsQueries[dialect], func() { found[name] = strings.ToLower(value) }, &name, &value)
	})
	switch {
	case sqlcall.IsPermanent(err):
		r.Danger("permissions", err.Error(), "check the user, the password and the database's name, and that the user may read and write dlock_locks")
		return r.Findings
	case err != nil:
		r.Danger("reachability", err.Error(), "check the address, the firewall, and whether the server wants TLS")
		return r.Findings
	}
	r.OK("reachability", "the database answers, and has the table dlock_locks")
	r.OK("version", fmt.Sprint(dialect, " ", cmp.Or(found["server_version"], found["version"])))
	r.Latency(func() error { return b.pool.PingContext(ctx) })
	r.Clock(func() (time.Time, error) {
		var now int64
		_, err := b.db.Call(ctx, nil, func(s *sqlcall.Session) error { return s.Query("SELECT "+s.Now(), nil, &now) })
		return time.UnixMicro(now), err
	})
	map[sqlcall.Dialect]func(*driverkit.Report){
		sqlcall.PostgreSQL: found.judgePostgreSQL, sqlcall.MySQL: found.judgeMySQL, sqlcall.SQLite: found.judgeSQLite,
	}[dialect](&r)

	switch handOver, err := b.rehearse(ctx); {
	case errors.Is(err, driverkit.ErrNotExclusive):
		r.Danger("exclusion", err.Error(), "connect to one primary, and not through a proxy that spreads statements over several")
	case sqlcall.IsPermanent(err):
		r.Danger("permissions", err.Error(), "give the user SELECT, INSERT, UPDATE and DELETE on dlock_locks")
	case err != nil:
		r.Danger("locking", err.Error(), "remove that cause; until then, locks fail in the same way")
	default:
		r.Rehearsed(handOver)
		r.OK("permissions", "the user has all that dlock needs")
	}
	return r.Findings
}

const (
	flushed     = "commits are flushed to disk, so locks survive a crash"
	mayForget   = ", so a crash can forget a lock and grant it twice"
	lagsBehind  = "a failover to a replica that lags can grant a lock twice"
	synchronous = "commits wait for a standby, so locks survive a failover to it"
)

func (s settings) judgePostgreSQL(r *driverkit.Report) {
	switch {
	case s["fsync"] == "off":
		r.Warn("persistence", "fsync is off"+mayForget, "set fsync = on")
	case s["synchronous_commit"] == "off":
		r.Warn("persistence", "synchronous_commit is off"+mayForget, "set synchronous_commit = on, at least for dlock's user")
	default:
		r.OK("persistence", flushed)
	}
	switch waits := s["synchronous_commit"] != "off" && s["synchronous_commit"] != "local"; {
	case s["synchronous_standby_names"] != "" && waits:
		r.OK("replicas", synchronous)
	case s["standbys"] != "0":
		r.Warn("replicas", "commits wait for no standby, and "+lagsBehind, "set synchronous_standby_names and synchronous_commit = on, or rely on fencing")
	default:
		r.OK("replicas", "it has no standby")
	}
}

func (s settings) judgeMySQL(r *driverkit.Report) {
	switch {
	case s["innodb_flush_log_at_trx_commit"] == "0" || s["innodb_flush_log_at_trx_commit"] == "2":
		r.Warn("persistence", "commits are not flushed"+mayForget, "set innodb_flush_log_at_trx_commit = 1")
	case s["log_bin"] == "on" && s["sync_binlog"] != "1":
		r.Warn("persistence", "the binary log is not flushed at each commit"+mayForget, "set sync_binlog = 1")
	default:
		r.OK("persistence", flushed)
	}
	timeout, _ := time.ParseDuration(cmp.Or(s["rpl_semi_sync_source_timeout"], s["rpl_semi_sync_master_timeout"]) + "ms") // 0 if it is huge
	switch semiSync := s["rpl_semi_sync_source_enabled"] == "on" || s["rpl_semi_sync_master_enabled"] == "on"; {
	case s["wsrep_on"] == "on":
		r.Warn("replicas", "it is a Galera node, and the nodes' clocks may differ", "send all of dlock's connections to one node")
	case s["log_bin"] != "on":
		r.OK("replicas", "it has no binary log, and so no replica")
	case s["binlog_format"] == "statement":
		r.Warn("replicas", "a replica runs each statement at its own time, and gets other tokens", "set binlog_format = ROW")
	case !semiSync:
		r.Warn("replicas", "commits wait for no replica, and "+lagsBehind, "if it has replicas, turn on semisynchronous replication, or rely on fencing")
	case timeout > 0 && timeout < time.Hour:
		r.Warn("replicas", fmt.Sprintf("commits stop waiting for a replica after %v, and %s", timeout, lagsBehind), "raise the semisynchronous timeout to hours, or rely on fencing")
	default:
		r.OK("replicas", synchronous)
	}
}

func (s settings) judgeSQLite(r *driverkit.Report) {
	if s["synchronous"] == "0" || (s["synchronous"] == "1" && s["journal_mode"] == "wal") {
		r.OK("persistence", "commits are not flushed, but a crash of the machine ends every holder too")
	} else {
		r.OK("persistence", flushed)
	}
	if s["journal_mode"] != "wal" {
		r.Warn("journal", "its mode is "+s["journal_mode"]+", in which any reader holds up renewals", "run PRAGMA journal_mode = wal")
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
