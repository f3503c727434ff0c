package sqlcall

import (
	"context"
	"database/sql"
	sqldriver "database/sql/driver"
	"fmt"
	"sync"
	"time"

	"github.com/go-dlock/dlock/driver"
)

const (
	// reserved is two, so that one is left while the other is slow or is being replaced.
	reserved = 2

	dialTimeout = 10 * time.Second
)

// A Reserve is connections that are kept out of a pool, so that renewals go on
// while the application has taken all the others. Those who use one pool share one.
type Reserve struct {
	pool  *sql.DB
	users int // guarded by reserves

	life context.Context
	end  context.CancelFunc

	// slots has one entry for each connection that is not in use or being opened.
	// A receiver gets the oldest, and receivers are served in order.
	slots chan slot
}

// A slot has a connection, or why none could be opened.
type slot struct {
	conn *sql.Conn
	err  error
	at   time.Time
}

var reserves = struct {
	sync.Mutex
	of map[*sql.DB]*Reserve
}{of: make(map[*sql.DB]*Reserve)}

// CheckPool refuses a pool that a reserve would leave nothing of.
func (db *DB) CheckPool() error {
	if size := db.pool.Stats().MaxOpenConnections; size > 0 && size <= reserved {
		return fmt.Errorf("%w: the pool allows %d open connections, and needs at least %d: dlock keeps %d for renewals; "+
			"raise SetMaxOpenConns, or open another pool for dlock", driver.ErrInvalid, size, reserved+1, reserved)
	}
	return nil
}

// Reserve returns the pool's reserve, which fills in the background. The caller must call Leave once.
func (db *DB) Reserve() *Reserve {
	reserves.Lock()
	defer reserves.Unlock()
	r := reserves.of[db.pool]
	if r == nil {
		r = &Reserve{pool: db.pool, slots: make(chan slot, reserved)}
		r.life, r.end = context.WithCancel(context.Background())
		reserves.of[db.pool] = r
		for range reserved {
			r.replace()
		}
	}
	r.users++
	return r
}

// Leave gives the connections back to the pool, unless others use the reserve.
func (r *Reserve) Leave() {
	reserves.Lock()
	defer reserves.Unlock()
	r.users--
	if r.users == 0 {
		delete(reserves.of, r.pool)
		r.end()
		r.drain()
	}
}

func (r *Reserve) drain() {
	for {
		select {
		case s := <-r.slots:
			if s.conn != nil {
				_ = s.conn.Close() // it goes back to the pool
			}
		default:
			return
		}
	}
}

// take returns a connection, or else the error of a dial that has failed since the call began.
func (r *Reserve) take(ctx context.Context) (*sql.Conn, error) {
	began, failures := time.Now(), 0
	for {
		select {
		case s := <-r.slots:
			if s.conn != nil {
				return s.conn, nil
			}
			r.replace()
			if s.at.After(began) {
				failures++
			}
			if failures >= reserved { // the other slot has had its turn, unless it is in use
				return nil, s.err
			}
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (r *Reserve) put(conn *sql.Conn) { r.fill(slot{conn: conn}) }

func (r *Reserve) fill(s slot) {
	r.slots <- s
	if r.life.Err() != nil {
		r.drain()
	}
}

// replace opens a connection in place of one that was taken and will not be put back. r may be nil.
func (r *Reserve) replace() {
	if r == nil {
		return
	}
	go func() {
		for {
			ctx, cancel := context.WithTimeout(r.life, dialTimeout)
			conn, err := r.pool.Conn(ctx)
			timedOut := ctx.Err() != nil && r.life.Err() == nil
			cancel()
			if conn != nil || !timedOut {
				r.fill(slot{conn, err, time.Now()})
				return
			}
		}
	}()
}

// discard closes conn, rather than give it back to its pool.
func discard(conn *sql.Conn) {
	_ = conn.Raw(func(any) error { return sqldriver.ErrBadConn })
	_ = conn.Close()
}
