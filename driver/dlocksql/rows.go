package dlocksql

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/go-dlock/dlock/internal/sqlcall"
)

// A row is a lock as one statement saw it.
type row struct {
	key        string
	generation int64 // changes when the log is compacted
	version    int64 // changes with every append
	length     int   // of the log

	askedAt time.Time // before the statement was sent
	readAt  int64     // by the database's clock

	*lock                 // nil if the row is unchanged, or err is set
	found map[string]bool // see replay
	err   error
}

func (r *row) setLog(log string) {
	r.length = len(log)
	r.lock, r.found, r.err = replay(log)
}

// newVersion is never 0, and as good as unique over all rows.
func newVersion() int64 { return rand.Int64() | 1 }

// scanRows returns a row for each of keys. One that the table lacks is an idle lock.
func scanRows(s *sqlcall.Session, keys []string, query string) (map[string]*row, error) {
	rows, askedAt := make(map[string]*row, len(keys)), time.Now()
	var r row
	var key, log []byte
	err := s.Query(query, func() {
		seen := row{key: string(key), generation: r.generation, version: r.version, askedAt: askedAt, readAt: r.readAt}
		if log != nil {
			seen.setLog(string(log))
		}
		rows[seen.key] = &seen
	}, &key, &r.generation, &r.version, &r.readAt, &log)
	for _, key := range keys {
		if rows[key] == nil {
			rows[key] = &row{key: key, askedAt: askedAt, lock: newLock()}
		}
	}
	return rows, err
}

// read leaves out the logs of rows that still have one of the known versions.
func read(s *sqlcall.Session, keys []string, known ...int64) (map[string]*row, error) {
	return scanRows(s, keys, fmt.Sprintf("SELECT name, generation, version, %s, CASE WHEN version %s THEN NULL ELSE log END FROM dlock_locks WHERE name %s",
		s.Now(), s.InInts(append(known, 0)), s.InBytes(keys)))
}

// A deletion names a row that is to go, unless it has changed.
type deletion struct {
	key                string
	version, lastToken int64
}

// deleteAll returns how many rows it deleted. None goes before both clocks have passed its last token.
func deleteAll(s *sqlcall.Session, deletions []deletion) (int64, error) {
	limit := time.Now().UnixMicro() + clocksAgree
	deletions = slices.DeleteFunc(slices.Clone(deletions), func(d deletion) bool { return d.lastToken > limit })
	if len(deletions) == 0 {
		return 0, nil
	}
	keys, versions, lastToken := make([]string, len(deletions)), make([]int64, len(deletions)), int64(0)
	for i, d := range deletions {
		keys[i], versions[i], lastToken = d.key, d.version, max(lastToken, d.lastToken)
	}
	where := fmt.Sprintf("WHERE name %s AND version %s AND %s > %s", s.InBytes(keys), s.InInts(versions), s.Now(), s.Int(lastToken))
	switch s.Dialect {
	case sqlcall.PostgreSQL: // a row that is locked is about to change, and waiting for it could deadlock
		return s.Exec("DELETE FROM dlock_locks WHERE ctid = ANY(ARRAY(SELECT ctid FROM dlock_locks " + where + " FOR UPDATE SKIP LOCKED))")
	case sqlcall.SQLite: // its clock is ours, in whole milliseconds
		time.Sleep(min(time.Until(time.UnixMicro(lastToken).Truncate(time.Millisecond).Add(time.Millisecond)), 5*time.Millisecond))
	}
	return s.Exec(s.DeleteByName(sqlcall.Locks) + " " + where)
}

// isBloated reports whether most of the log is history.
func (r *row) isBloated() bool { return r.length > 2*(r.bytes+60*len(r.tombstones))+1024 }

// compact replaces the part of the log that r has seen, and keeps what has been appended since.
func compact(s *sqlcall.Session, r *row) error {
	snapshot, rest := s.Words(r.snapshot()), "substr(log, "+s.Int(int64(r.length+1))
	log := snapshot + " || " + rest + ")"
	switch s.Dialect {
	case sqlcall.PostgreSQL:
		log = snapshot + " || " + rest + "::int)"
	case sqlcall.MySQL:
		log = "COALESCE(CONCAT(" + snapshot + ", " + rest + ")), log)"
	}
	_, err := s.Exec(fmt.Sprintf("UPDATE dlock_locks SET log = %s, generation = %s WHERE name = %s AND generation = %s",
		log, s.Int(newVersion()), s.Bytes(r.key), s.Int(r.generation)))
	return err
}

// sweep deletes some of the rows whose claims have all expired, and reports whether more may be left.
func sweep(s *sqlcall.Session) (more bool, err error) {
	var expired []deletion
	var key []byte
	var version, expires int64
	err = s.Query(fmt.Sprintf("SELECT name, version, expires_at FROM dlock_locks WHERE expires_at < %s - %d AND expires_at < %s LIMIT %d",
		s.Now(), clocksAgree, s.Int(time.Now().UnixMicro()), maxBatch),
		func() { expired = append(expired, deletion{string(key), version, expires}) }, &key, &version, &expires)
	if err != nil {
		return false, err
	}
	deleted, err := deleteAll(s, expired)
	return deleted == maxBatch, err
}
