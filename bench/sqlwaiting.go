package main

import (
	"context"
	"database/sql"
	sqldriver "database/sql/driver"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-dlock/dlock"
)

// waitingIn has one client wait for another, each with a pool of its own, as two processes would.
func (l *lab) waitingIn(ctx context.Context, d database, db *sql.DB) error {
	counted := &countingConnector{driver: db.Driver(), source: d.source}
	waitersPool := sql.OpenDB(counted)
	defer waitersPool.Close()
	holder, errHolder := dlockOn(db)
	waiter, errWaiter := dlockOn(waitersPool)
	if err := errors.Join(errHolder, errWaiter); err != nil {
		return err
	}
	defer holder.Close()
	defer waiter.Close()

	lease, err := holder.Mutex("long").Lock(ctx)
	if err != nil {
		return err
	}
	waiting, leave := context.WithCancel(ctx)
	for range 100 {
		go func() { _, _ = waiter.Mutex("long").Lock(waiting) }()
		time.Sleep(10 * time.Millisecond)
	}
	before, window := counted.statements.Load(), 4*l.duration
	time.Sleep(window)
	queries := float64(counted.statements.Load()-before) / window.Seconds()
	leave()
	_ = lease.Unlock() // the next use would report an outage

	var handOvers []time.Duration
	for i := range 20 * l.rounds {
		took, err := handOver(ctx, holder, waiter, 200*time.Millisecond+time.Duration(i)*1700*time.Microsecond%(50*time.Millisecond))
		if err != nil {
			return err
		}
		handOvers = append(handOvers, took)
	}
	slices.Sort(handOvers)
	median, p99 := handOvers[len(handOvers)/2].Seconds()*1000, handOvers[len(handOvers)*99/100].Seconds()*1000
	printTable(d.name+", waiting", []column{{"queries/s of 100 waiters", 1}, {"hand-over, median ms", 1}, {"p99 ms", 1}}, []string{"dlock"}, []figures{{queries, median, p99}})
	wantAtMost("queries a second", queries, 25)
	wantAtMost("hand-over at p99, ms", p99, 50)
	return nil
}

// handOver returns the time from the start of an unlock to the grant, after a hold of the given length.
func handOver(ctx context.Context, from, to *dlock.Client, hold time.Duration) (time.Duration, error) {
	lease, err := from.Mutex("passed").Lock(ctx)
	if err != nil {
		return 0, err
	}
	released := make(chan time.Time, 1)
	time.AfterFunc(hold, func() {
		released <- time.Now()
		_ = lease.Unlock() // the wait would show a failure
	})
	var took time.Duration
	err = to.Mutex("passed").Do(ctx, func(context.Context) error {
		took = time.Since(<-released)
		return nil
	})
	return took, err
}

// A countingConnector counts the statements that are sent on its connections.
type countingConnector struct {
	driver     sqldriver.Driver
	source     string
	statements atomic.Int64
}

type (
	fullConn interface {
		sqldriver.Conn
		sqldriver.ExecerContext
		sqldriver.QueryerContext
	}
	countingConn struct {
		fullConn
		statements *atomic.Int64
	}
)

func (c *countingConnector) Driver() sqldriver.Driver { return c.driver }

func (c *countingConnector) Connect(context.Context) (sqldriver.Conn, error) {
	conn, err := c.driver.Open(c.source)
	if err != nil {
		return nil, err
	}
	return countingConn{conn.(fullConn), &c.statements}, nil
}

func (c countingConn) ExecContext(ctx context.Context, query string, args []sqldriver.NamedValue) (sqldriver.Result, error) {
	c.statements.Add(1)
	return c.fullConn.ExecContext(ctx, query, args)
}

func (c countingConn) QueryContext(ctx context.Context, query string, args []sqldriver.NamedValue) (sqldriver.Rows, error) {
	c.statements.Add(1)
	return c.fullConn.QueryContext(ctx, query, args)
}
