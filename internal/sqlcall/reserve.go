package sqlcall

import (
	"context"
	"database/sql"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/internal/parallel"
)

const (
	// reserved is two, so that one is left while the other is slow or is being replaced.
	reserved = 2

	dialTimeout, pingTimeout = 10 * time.Second, time.Second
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
	open  atomic.Int32  // connections, in use or not
	guest chan struct{} // see LastResort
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
		r = &Reserve{pool: db.pool, slots: make(chan slot, reserved), guest: make(chan struct{}, 1)}
		r.life, r.end = context.WithCancel(context.Background())
		reserves.of[db.pool] = r
		for range reserved {
			go r.dial()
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

// lend fails once there is no connection, and a dial has failed since the call began.
func (r *Reserve) lend(ctx context.Context) (loan, error) {
	for began := time.Now(); ; time.Sleep(5 * time.Millisecond) {
		select {
		case s := <-r.slots:
			if s.conn != nil {
				return loan{s.conn, true, func(isFit bool) { r.giveBack(s.conn, isFit) }}, nil
			}
			go r.dial()
			if s.at.After(began) && r.open.Load() == 0 {
				return loan{}, s.err
			}
		case <-ctx.Done():
			return loan{}, ctx.Err()
		}
	}
}

func (r *Reserve) giveBack(conn *sql.Conn, isFit bool) {
	if isFit {
		r.fill(slot{conn: conn})
		return
	}
	r.open.Add(-1)
	unborrow(conn, false)
	go func() {
		r.dropSilentConnections()
		r.dial()
	}()
}

func (r *Reserve) fill(s slot) {
	r.slots <- s
	if r.life.Err() != nil {
		r.drain()
	}
}

// dial fills one slot. It waits for as long as the pool is full.
func (r *Reserve) dial() {
	for {
		ctx, cancel := context.WithTimeout(r.life, dialTimeout)
		conn, err := r.pool.Conn(ctx)
		timedOut := ctx.Err() != nil && r.life.Err() == nil
		cancel()
		if conn != nil {
			r.open.Add(1)
		}
		if conn != nil || !timedOut {
			r.fill(slot{conn, err, time.Now()})
			return
		}
	}
}

// dropSilentConnections pings all the pool's idle ones at once. They may lead to
// the same dead server as one that has just failed, and would each cost a timeout.
func (r *Reserve) dropSilentConnections() {
	ctx, cancel := context.WithTimeout(r.life, pingTimeout)
	defer cancel()
	conns := make([]*sql.Conn, r.pool.Stats().Idle)
	answered := make([]bool, len(conns))
	var pings parallel.Group
	for i := range conns {
		pings.Go(func() {
			conns[i], _ = r.pool.Conn(ctx)
			answered[i] = conns[i] != nil && conns[i].PingContext(ctx) == nil
		})
	}
	pings.Wait() // before any goes back, or it could be taken twice
	for i, conn := range conns {
		if conn != nil {
			unborrow(conn, answered[i])
		}
	}
}
