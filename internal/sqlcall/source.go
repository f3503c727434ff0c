package sqlcall

import (
	"context"
	"database/sql"
	sqldriver "database/sql/driver"
	"time"
)

// poolPatience is how long a guard waits for the pool before it turns to the reserve.
const poolPatience = 250 * time.Millisecond

// A Source lends connections: a [Reserve], or its [Reserve.LastResort].
type Source interface {
	lend(context.Context) (loan, error)
}

type loan struct {
	conn       *sql.Conn
	isReserved bool
	giveBack   func(isFit bool)
}

type fromPool struct{ *sql.DB }

func (p fromPool) lend(ctx context.Context) (loan, error) {
	conn, err := p.Conn(ctx)
	return loan{conn: conn, giveBack: func(isFit bool) { unborrow(conn, isFit) }}, err
}

// unborrow gives conn back to its pool, or has that close it.
func unborrow(conn *sql.Conn, isFit bool) {
	if !isFit {
		_ = conn.Raw(func(any) error { return sqldriver.ErrBadConn })
	}
	_ = conn.Close() // it fails only if the pool has closed it already
}

func isFull(pool *sql.DB) bool {
	stats := pool.Stats()
	return stats.MaxOpenConnections > 0 && stats.InUse >= stats.MaxOpenConnections
}

// LastResort is for calls that are not batched, and would swamp the reserve. It
// lends from the pool if it can, and otherwise one reserved connection at a time.
func (r *Reserve) LastResort() Source { return lastResort{r} }

type lastResort struct{ *Reserve }

func (r lastResort) lend(ctx context.Context) (loan, error) {
	for {
		brief, cancel := context.WithTimeout(ctx, poolPatience)
		l, err := fromPool{r.pool}.lend(brief)
		timedOut := brief.Err() != nil && ctx.Err() == nil
		cancel()
		if err == nil || !timedOut {
			return l, err
		}
		if !isFull(r.pool) { // it is only slow to connect
			return fromPool{r.pool}.lend(ctx)
		}
		select {
		case r.guest <- struct{}{}:
			return r.lendToGuest(ctx)
		case <-time.After(poolPatience):
		}
	}
}

func (r *Reserve) lendToGuest(ctx context.Context) (loan, error) {
	l, err := r.lend(ctx)
	if err != nil {
		<-r.guest
		return l, err
	}
	return loan{l.conn, true, func(isFit bool) {
		l.giveBack(isFit)
		<-r.guest
	}}, nil
}
