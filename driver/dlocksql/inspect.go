package dlocksql

import (
	"context"
	"fmt"
	"regexp"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/internal/sqlcall"
)

// Keys implements [driver.Inspector].
func (b *Backend) Keys(ctx context.Context, prefix string) (keys []string, err error) {
	_, err = b.db.Call(ctx, nil, func(s *sqlcall.Session) error {
		query := "SELECT name FROM dlock_locks WHERE expires_at > " + s.Now()
		if prefix != "" {
			query += fmt.Sprintf(" AND substr(name, 1, %d) = %s", len(prefix), s.Bytes(prefix))
		}
		var key []byte
		return s.Query(query, func() { keys = append(keys, string(key)) }, &key)
	})
	return keys, err
}

// Inspect implements [driver.Inspector].
func (b *Backend) Inspect(ctx context.Context, keys []string) ([]driver.LockInfo, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	rows, err := await(ctx, func() (rows map[string]*row, err error) {
		_, err = b.call(func(s *sqlcall.Session) (err error) {
			rows, err = read(s, keys)
			return err
		})
		return rows, err
	})
	if err != nil {
		return nil, err
	}
	infos := make([]driver.LockInfo, len(keys))
	for i, key := range keys {
		infos[i] = rows[key].describe()
	}
	return infos, nil
}

// await leaves fn to finish if ctx ends first. To cancel a statement would cost
// its connection, and a reserved one may be hard to replace.
func await[T any](ctx context.Context, fn func() (T, error)) (none T, _ error) {
	var result T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = fn()
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return none, errNoAnswer
	}
}

func (r *row) describe() driver.LockInfo {
	info := driver.LockInfo{Key: r.key, Err: r.err}
	if r.lock == nil {
		return info
	}
	for _, m := range r.claims {
		switch {
		case m.expires <= r.readAt:
		case m.token != 0:
			info.Holders = append(info.Holders, m.describe(r.readAt))
		default:
			info.Waiters = append(info.Waiters, m.describe(r.readAt))
		}
	}
	return info
}

// ListsWaiters implements [driver.Inspector].
func (*Backend) ListsWaiters() bool { return true }

var isID = regexp.MustCompile(`^[A-Z2-7]{26,64}$`).MatchString

// Revoke implements [driver.Revoker].
func (b *Backend) Revoke(ctx context.Context, key, id string) error {
	if !isID(id) { // and it may not be fit for the log
		return driver.ErrNotHeld
	}
	o, err := await(ctx, func() (*op, error) {
		o := &op{key: key, entry: revokeEntry(id)}
		b.writeAll([]*op{o})
		return o, o.err
	})
	if err != nil {
		return err
	}
	if m := o.row.byID[id]; !o.row.found[o.entry] && (m == nil || !m.revoked) {
		return driver.ErrNotHeld
	}
	return nil
}
