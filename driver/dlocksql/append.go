package dlocksql

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-dlock/dlock/internal/sqlcall"
)

// An addition is what one statement appends to one key's log.
type addition struct {
	entries string
	lasts   time.Duration // the longest that any of them keeps something
	joins   bool
}

func (a addition) text(now time.Time) string {
	if a.joins {
		return clockEntry(now) + a.entries
	}
	return a.entries
}

const insertRows = "INSERT INTO dlock_locks (name, generation, version, expires_at, log) VALUES "

// appendAll appends to each key's log, and returns the rows as they were then or
// later. Rows are written in the order of their keys, so two of these cannot deadlock.
//
// The time must be read while no other writer can have the key. Otherwise a
// statement that stalled could make a new row with a lower token than one that
// has come and gone meanwhile. A row expires by the later of that time and ours,
// since its tokens may follow either.
func appendAll(s *sqlcall.Session, additions map[string]addition) (map[string]*row, error) {
	keys, now := slices.Sorted(maps.Keys(additions)), time.Now()
	switch s.Dialect {
	case sqlcall.PostgreSQL:
		return appendInPostgreSQL(s, keys, additions, now)
	case sqlcall.MySQL:
		return appendInMySQL(s, keys, additions, now)
	default:
		return appendInSQLite(s, keys, additions, now)
	}
}

// appendInPostgreSQL takes an advisory lock for each key, since a row that does not
// exist cannot be locked. It lasts for the statement. The number spells "dloc".
func appendInPostgreSQL(s *sqlcall.Session, keys []string, additions map[string]addition, ours time.Time) (map[string]*row, error) {
	versions, lasts, entries := make([]int64, len(keys)), make([]int64, len(keys)), make([]string, len(keys))
	for i, key := range keys {
		versions[i], lasts[i], entries[i] = newVersion(), additions[key].lasts.Microseconds(), additions[key].text(ours)
	}
	return scanRows(s, keys, fmt.Sprintf(`INSERT INTO dlock_locks AS l (name, generation, version, expires_at, log)
SELECT name, version, version, GREATEST(now, %s) + lasts, '%s ' || now || '|' || entries FROM (
	SELECT name, version, lasts, entries, %s AS now FROM (
		SELECT *, pg_advisory_xact_lock(1684828003, hashtext(encode(name, 'hex'))) FROM unnest(%s, %s, %s, %s) AS given (name, version, lasts, entries) OFFSET 0
	) AS locked OFFSET 0
) AS timed
ON CONFLICT (name) DO UPDATE SET version = excluded.version, log = l.log || excluded.log, expires_at = GREATEST(l.expires_at, excluded.expires_at)
RETURNING name, generation, version, %[3]s, log`,
		s.Int(ours.UnixMicro()), formatVersion, s.Now(), s.ByteArray(keys), s.IntArray(versions), s.IntArray(lasts), s.WordArray(entries)))
}

// appendInMySQL lists each key twice. The first only locks its row, or makes an empty one.
func appendInMySQL(s *sqlcall.Session, keys []string, additions map[string]addition, ours time.Time) (map[string]*row, error) {
	values, version := make([]string, len(keys)), int64(0)
	for i, key := range keys {
		version = newVersion()
		values[i] = fmt.Sprintf("(%s, %d, %[2]d, 0, ''), (%[1]s, 0, %[2]d, %d, '%s')", s.Bytes(key), version, additions[key].lasts.Microseconds(), additions[key].text(ours))
	}
	// Only SYSDATE moves during a statement, and it is in local time. The MOD takes out a change of summer time.
	now := s.Now() + " + GREATEST(0, MOD(TIMESTAMPDIFF(MICROSECOND, NOW(6), SYSDATE(6)) + 7650000000, 900000000) - 450000000)"
	askedAt := time.Now()
	// A CONCAT that exceeds max_allowed_packet is NULL, which must not empty the log.
	result, err := s.Result(insertRows + strings.Join(values, ", ") + fmt.Sprintf(" ON DUPLICATE KEY UPDATE version = VALUES(version), "+
		"log = IF(VALUES(log) = '', log, COALESCE(CONCAT(log, '%s ', LAST_INSERT_ID(%s), '|', VALUES(log)), log)), "+
		"expires_at = GREATEST(expires_at, GREATEST(%[2]s, %d) + VALUES(expires_at))", formatVersion, now, ours.UnixMicro()))
	if err != nil {
		return nil, err
	}

	// A row counts 1 if it is inserted, and 2 if it is updated. If a lone key's is new, its log is known without reading it.
	changed, _ := result.RowsAffected()
	if stamp, _ := result.LastInsertId(); len(keys) == 1 && changed == 3 && stamp > 0 {
		r := &row{key: keys[0], generation: version, version: version, askedAt: askedAt, readAt: stamp}
		r.setLog(fmt.Sprintf("%s %d|%s", formatVersion, stamp, additions[r.key].text(ours)))
		return map[string]*row{r.key: r}, nil
	}
	return read(s, keys)
}

// appendInSQLite relies on SQLite reading its clock, which is ours, only once it has locked the file.
func appendInSQLite(s *sqlcall.Session, keys []string, additions map[string]addition, ours time.Time) (map[string]*row, error) {
	values := make([]string, len(keys))
	for i, key := range keys {
		values[i] = fmt.Sprintf("(%s, %d, %[2]d, %s + %d, '%s ' || %[3]s || '|%[6]s')",
			s.Bytes(key), newVersion(), s.Now(), additions[key].lasts.Microseconds(), formatVersion, additions[key].text(ours))
	}
	if _, err := s.Exec(insertRows + strings.Join(values, ", ") +
		" ON CONFLICT (name) DO UPDATE SET version = excluded.version, log = log || excluded.log, expires_at = max(expires_at, excluded.expires_at)"); err != nil {
		return nil, err
	}
	return read(s, keys)
}
