package state

import (
	"context"
	"database/sql"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/go-dlock/dlock/internal/sqlcall"
)

const (
	pruneEvery = 10 * time.Second
	pruneBatch = 500
)

// A SQL keeps records in the table dlock_records, and deletes those that have
// expired in the background. Its errors match dlock.ErrUnavailable.
type SQL struct {
	*sqlcall.DB
	pruning atomic.Bool // a prune is under way, or a timer is set for one
	used    atomic.Bool // since the latest prune began
}

// NewSQL returns a SQL that gives each call timeout, for the named guard.
func NewSQL(guard string, pool *sql.DB, noCreate bool, timeout time.Duration) (*SQL, error) {
	db, err := sqlcall.New(pool, sqlcall.Records, noCreate, timeout)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", guard, err)
	}
	return &SQL{DB: db}, nil
}

// Run runs fn on a connection from source or, if that is nil, of the pool. fn may run twice.
func (t *SQL) Run(ctx context.Context, source sqlcall.Source, fn func(*sqlcall.Session) error) error {
	_, err := t.Call(ctx, source, fn)
	if err == nil {
		t.used.Store(true)
		if !t.pruning.Swap(true) {
			go t.prune()
		}
	}
	return err
}

// A Row is a record, which may have expired, as it was at Now.
type Row struct {
	Exists       bool
	Value        string
	Expires, Now int64 // in Unix microseconds
}

// Live returns the record's value, or "" if it has none or has expired.
func (r Row) Live() string {
	if r.Expires <= r.Now {
		return ""
	}
	return r.Value
}

// Read takes no lock, so it does not wait for a user's transaction that has changed the record.
func Read(s *sqlcall.Session, key string) (r Row, err error) {
	var value []byte
	err = s.Query(fmt.Sprintf("SELECT value, expires_at, %s FROM dlock_records WHERE name = %s", s.Now(), s.Bytes(key)),
		func() { r.Exists, r.Value = true, string(value) }, &value, &r.Expires, &r.Now)
	return r, err
}

// Insert reports false if key has a row.
func Insert(s *sqlcall.Session, key, value string, ttl time.Duration) (bool, error) {
	row := fmt.Sprintf("INTO dlock_records (name, value, expires_at) VALUES (%s, %s, %s + %s)", s.Bytes(key), s.Bytes(value), s.Now(), s.Int(ttl.Microseconds()))
	if s.Dialect == sqlcall.MySQL {
		return changed(s.Exec("INSERT IGNORE " + row))
	}
	return changed(s.Exec("INSERT " + row + " ON CONFLICT DO NOTHING"))
}

// Replace reports false unless key's row has the value old.
func Replace(s *sqlcall.Session, key, old, value string, ttl time.Duration) (bool, error) {
	return changed(s.Exec(fmt.Sprintf("UPDATE dlock_records SET value = %s, expires_at = %s + %s WHERE name = %s AND value = %s",
		s.Bytes(value), s.Now(), s.Int(ttl.Microseconds()), s.Bytes(key), s.Bytes(old))))
}

func changed(rows int64, err error) (bool, error) { return rows > 0, err }

// Apply implements [Table].
func (t *SQL) Apply(ctx context.Context, c Change) (applied bool, found string, err error) {
	return t.ApplyOn(ctx, nil, c)
}

// ApplyOn is like Apply, on a connection from source.
func (t *SQL) ApplyOn(ctx context.Context, source sqlcall.Source, c Change) (applied bool, found string, err error) {
	err = t.Run(ctx, source, func(s *sqlcall.Session) error {
		for applied = false; !applied; {
			row, err := Read(s, c.Key)
			found = row.Live()
			applies := c.Always || found == c.Ours || (found == "" && c.OrAbsent)
			c.noteLeft(time.Duration(row.Expires-row.Now) * time.Microsecond)
			if err != nil || !applies {
				return err
			}
			applied, err = write(s, row, c)
			if err != nil {
				return err
			}
		}
		found = ""
		return nil
	})
	return applied && err == nil, found, err
}

// write reports false if the record has changed since row was read.
func write(s *sqlcall.Session, row Row, c Change) (bool, error) {
	switch {
	case c.Value == "" && row.Live() == "":
		return true, nil
	case c.Value == "":
		return changed(s.Exec(fmt.Sprintf("DELETE FROM dlock_records WHERE name = %s AND value = %s", s.Bytes(c.Key), s.Bytes(row.Value))))
	case !row.Exists:
		return Insert(s, c.Key, c.Value, c.TTL)
	case row.Live() != "":
		return Replace(s, c.Key, row.Value, c.Value, c.TTL)
	default: // its owner may be renewing it at this moment
		return changed(s.Exec(fmt.Sprintf("UPDATE dlock_records SET value = %s, expires_at = %s + %s WHERE name = %s AND expires_at = %s",
			s.Bytes(c.Value), s.Now(), s.Int(c.TTL.Microseconds()), s.Bytes(c.Key), s.Int(row.Expires))))
	}
}

// prune goes on for as long as the table has rows or is in use. So it needs no
// closing: it ends with the first error, as when the pool has been closed.
func (t *SQL) prune() {
	t.used.Store(false)
	more, isEmpty := true, false
	var err error
	for more && err == nil {
		_, err = t.Call(context.Background(), nil, func(s *sqlcall.Session) (err error) {
			more, isEmpty, err = pruneSome(s)
			return err
		})
	}
	time.AfterFunc(pruneEvery, func() {
		t.pruning.Store(false)
		if (t.used.Load() || (err == nil && !isEmpty)) && !t.pruning.Swap(true) {
			t.prune()
		}
	})
}

// pruneSome reads before it deletes, so that MySQL locks only the rows that go.
func pruneSome(s *sqlcall.Session) (more, isEmpty bool, err error) {
	var expired []string
	var key []byte
	var expires, now int64
	rows := 0
	err = s.Query(fmt.Sprintf("SELECT name, expires_at, %s FROM dlock_records ORDER BY expires_at LIMIT %d", s.Now(), pruneBatch), func() {
		rows++
		if expires <= now {
			expired = append(expired, string(key))
		}
	}, &key, &expires, &now)
	if err == nil && len(expired) > 0 {
		_, err = s.Exec(fmt.Sprintf("%s WHERE name %s AND expires_at <= %s", s.DeleteByName(sqlcall.Records), s.InBytes(expired), s.Now()))
	}
	return len(expired) == pruneBatch, rows == len(expired), err
}
