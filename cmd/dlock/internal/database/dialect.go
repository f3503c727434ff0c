package database

import (
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/pgconn"
	goose "github.com/pressly/goose/v3/database"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/cmd/dlock/internal/api"
	"github.com/go-dlock/dlock/guard/sqlfence"
)

// A dialect is where the databases differ.
type dialect struct {
	driver         string // by which sqlx knows the Placeholders
	goose          goose.Dialect
	schema         *strings.Replacer
	forUpdate      string
	isolation      sql.IsolationLevel
	countTables    string // a query for those with the name %s
	lockMigrations string // a statement that takes the migration lock: for its transaction, or on MySQL its connection
}

var dialects = map[sqlfence.Dialect]*dialect{
	sqlfence.SQLite: {
		driver: "sqlite3", goose: goose.DialectSQLite3, schema: strings.NewReplacer("{{name}}", "TEXT", "{{table}}", ""),
		countTables: "SELECT COUNT(*) FROM sqlite_master WHERE name = '%s'",
	},
	sqlfence.PostgreSQL: {
		driver: "pgx", goose: goose.DialectPostgres, schema: strings.NewReplacer("{{name}}", `TEXT COLLATE "C"`, "{{table}}", ""),
		forUpdate: " FOR UPDATE", isolation: sql.LevelReadCommitted, lockMigrations: "SELECT pg_advisory_xact_lock(431349457772)",
		countTables: "SELECT COUNT(to_regclass('%s'))",
	},
	sqlfence.MySQL: {
		driver: "mysql", goose: goose.DialectMySQL,
		schema:    strings.NewReplacer("{{name}}", "VARBINARY(256)", "{{table}}", "ENGINE = InnoDB DEFAULT CHARSET = utf8mb4"),
		forUpdate: " FOR UPDATE", isolation: sql.LevelReadCommitted, lockMigrations: "SELECT GET_LOCK('dlock_migrations', 3600)",
		countTables: "SELECT COUNT(*) FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = '%s'",
	},
}

// errDeadlock means that the database rolled a transaction back to let another go on.
var errDeadlock = fmt.Errorf("the database is %w: it is too busy", api.ErrUnavailable)

// mysqlOutages say that the server is full, read-only, going down, or has timed us out or has no connection for us.
var mysqlOutages = []uint16{1021, 1040, 1044, 1045, 1047, 1049, 1053, 1114, 1129, 1130, 1203, 1205, 1226, 1290, 1317, 1792, 1836, 1927, 1969, 3024, 4031}

// classify adds to a driver's error the one that callers test for.
func classify(err error) error {
	if _, fromFence := errors.AsType[*dlock.Error](err); err == nil || fromFence || errors.Is(err, sql.ErrNoRows) {
		return err
	}
	exists, deadlock, outage := false, false, true // an error that came from no server means that none answered
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		exists, deadlock = e.Code == "23505", e.Code == "40P01"
		outage = slices.Contains([]string{"08", "25", "28", "3D", "53", "55", "57", "58"}, e.Code[:min(2, len(e.Code))]) // the connection, resources, or an operator
	} else if e, ok := errors.AsType[*mysql.MySQLError](err); ok {
		exists, deadlock = e.Number == 1062, e.Number == 1213
		outage = slices.Contains(mysqlOutages, e.Number)
	} else if e, ok := errors.AsType[*sqlite.Error](err); ok {
		exists = e.Code() == sqlite3.SQLITE_CONSTRAINT_PRIMARYKEY || e.Code() == sqlite3.SQLITE_CONSTRAINT_UNIQUE
		outage = slices.Contains([]int{sqlite3.SQLITE_BUSY, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_INTERRUPT, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_FULL}, e.Code()&0xff)
	}
	switch {
	case exists:
		return fmt.Errorf("%w: %w", api.ErrExists, err)
	case deadlock:
		return fmt.Errorf("%w: %w", errDeadlock, err)
	case outage:
		return fmt.Errorf("the database is %w: %w", api.ErrUnavailable, err)
	}
	return err
}
