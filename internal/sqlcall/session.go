package sqlcall

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
)

// maxLiteral is the size above which bytes go as an argument, since a literal doubles them.
const maxLiteral = 4 << 10

// A Session is one connection, for one call. Its methods that return SQL add to
// the arguments of the next statement, and must be called in the order of its text.
//
// PostgreSQL gets arguments, so that a statement's text is always the same and
// is planned once. The others get literals, which saves MySQL a round trip.
type Session struct {
	Dialect Dialect

	ctx  context.Context
	conn *sql.Conn
	tx   Execer // in place of conn, for Exec alone
	args []any
}

// An Execer is a user's transaction.
type Execer interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
}

// In returns a session that can only Exec, in tx. A call must have succeeded before.
// It has arguments whatever the dialect, since tx may keep each text as a prepared statement.
func (db *DB) In(ctx context.Context, tx Execer) *Session {
	return &Session{Dialect: *db.dialect.Load(), ctx: ctx, tx: tx}
}

func (s *Session) hasArguments() bool { return s.Dialect == PostgreSQL || s.tx != nil }

func (s *Session) arg(value any, kind string) string {
	s.args = append(s.args, value)
	if s.Dialect != PostgreSQL {
		return "?"
	}
	return fmt.Sprintf("$%d::%s", len(s.args), kind)
}

// Bytes returns SQL for any bytes.
func (s *Session) Bytes(value string) string {
	if s.hasArguments() || len(value) > maxLiteral {
		return s.arg([]byte(value), "bytea")
	}
	return "x'" + hex.EncodeToString([]byte(value)) + "'"
}

// Int returns SQL for a number.
func (s *Session) Int(value int64) string {
	if s.hasArguments() {
		return s.arg(value, "bigint")
	}
	return strconv.FormatInt(value, 10)
}

// Words returns SQL for text of dlock's own making: ASCII, with no quotes or backslashes.
func (s *Session) Words(value string) string {
	if s.Dialect == PostgreSQL {
		return s.arg(value, "text")
	}
	return "'" + value + "'"
}

// ByteArray returns a PostgreSQL array. It is sent as text, which every driver can do.
func (s *Session) ByteArray(values []string) string {
	return s.arg("{"+join(values, func(v string) string { return `"\\x` + hex.EncodeToString([]byte(v)) + `"` })+"}", "bytea[]")
}

// IntArray is like ByteArray.
func (s *Session) IntArray(values []int64) string {
	return s.arg("{"+join(values, formatInt)+"}", "bigint[]")
}

// WordArray is like ByteArray, for what Words takes.
func (s *Session) WordArray(values []string) string {
	return s.arg("{"+join(values, func(v string) string { return `"` + v + `"` })+"}", "text[]")
}

// InBytes returns the rest of a test for being one of values, of which there must be some.
func (s *Session) InBytes(values []string) string {
	if s.Dialect == PostgreSQL {
		return "= ANY(" + s.ByteArray(values) + ")"
	}
	return "IN (" + join(values, s.Bytes) + ")"
}

// InInts is like InBytes.
func (s *Session) InInts(values []int64) string {
	if s.Dialect == PostgreSQL {
		return "= ANY(" + s.IntArray(values) + ")"
	}
	return "IN (" + join(values, formatInt) + ")"
}

func formatInt(n int64) string { return strconv.FormatInt(n, 10) }

func join[T any](values []T, format func(T) string) string {
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = format(v)
	}
	return strings.Join(texts, ",")
}

// Now returns SQL for the database's clock in Unix microseconds, whatever the
// time zone. It is no earlier than the start of the statement.
func (s *Session) Now() string {
	switch s.Dialect {
	case PostgreSQL:
		return "(extract(epoch FROM clock_timestamp()) * 1000000)::bigint"
	case MySQL:
		return "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6))"
	default:
		return "(CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER) * 1000)"
	}
}

// Greatest returns SQL for the greater of two numbers.
func (s *Session) Greatest(a, b string) string {
	if s.Dialect == SQLite {
		return "max(" + a + ", " + b + ")"
	}
	return "GREATEST(" + a + ", " + b + ")"
}

// DeleteByName begins a statement that deletes rows by their names. MySQL would
// scan a small table, and so lock every row.
func (s *Session) DeleteByName(t Table) string {
	if s.Dialect == MySQL {
		return "DELETE " + t.Name + " FROM " + t.Name + " FORCE INDEX (PRIMARY)"
	}
	return "DELETE FROM " + t.Name
}

// Exec returns how many rows the statement changed.
func (s *Session) Exec(statement string) (int64, error) {
	result, err := s.Result(statement)
	if err != nil {
		return 0, err
	}
	changed, _ := result.RowsAffected() // some drivers have no count for DDL
	return changed, nil
}

// Result is like Exec, and returns all that the driver says.
func (s *Session) Result(statement string) (sql.Result, error) {
	args := s.args
	s.args = nil
	return cmp.Or[Execer](s.tx, s.conn).ExecContext(s.ctx, statement, args...)
}

// Query scans each row into columns, and calls each, which may be nil. Only a
// nil result means that the statement has committed.
func (s *Session) Query(query string, each func(), columns ...any) error {
	args := s.args
	s.args = nil
	rows, err := s.conn.QueryContext(s.ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(columns...); err != nil {
			return unfit{err}
		}
		if each != nil {
			each()
		}
	}
	return rows.Err()
}

// Text returns the value of a query for one, or "".
func (s *Session) Text(query string) (value string, err error) {
	err = s.Query(query, nil, &value)
	return value, err
}
