package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/go-dlock/dlock"
)

// A work is what is done under a hot key.
type work struct {
	name string
	do   func()
}

var (
	noHold = work{"with no hold", func() {}}

	// Go rounds a sleep up to the next millisecond whenever the network interrupts it.
	sleepHold = work{"holding 1 ms", func() { time.Sleep(time.Millisecond) }}

	// The kernel does not, which is how it would be if each client had a process of its own.
	exactHold = work{"holding for a select(2) of 1 ms", func() {
		for until := time.Now().Add(time.Millisecond); time.Now().Before(until); {
			left := unix.NsecToTimeval(time.Until(until).Nanoseconds())
			_, _ = unix.Select(0, nil, nil, nil, &left) // a signal may cut it short
		}
	}}
)

func (l *lab) contended(ctx context.Context, where string, workers int, w work) (comparison, error) {
	title := fmt.Sprintf("%s%d goroutines in 4 clients on one key, %s", where, workers, w.name)
	columns := []column{{"grants/s", 0}, {"worst wait, ms", 0}, {"Jain fairness", 3}, {"held, µs", 0}, {"idle, µs", 0}, {"busy, %", 0}}
	return l.compare(ctx, title, columns, 4, func(clients []*client) (figures, error) {
		worst := make([]time.Duration, workers)
		var inside, overlaps atomic.Int32
		var held atomic.Int64
		grants, err := repeat(ctx, workers, l.duration, func(ctx context.Context, worker int) error {
			asked, entered := time.Now(), time.Time{}
			defer func() { worst[worker] = max(worst[worker], cmp.Or(entered, time.Now()).Sub(asked)) }()
			return clients[worker%len(clients)].do(ctx, "hot", func() {
				entered = time.Now()
				if inside.Add(1) > 1 {
					overlaps.Add(1)
				}
				w.do()
				held.Add(int64(time.Since(entered)))
				inside.Add(-1)
			})
		})
		if overlaps.Load() > 0 {
			err = errors.New("two goroutines held the lock at once")
		}
		rate, heldEach := sum(grants)/l.duration.Seconds(), float64(held.Load())/1e3/sum(grants)
		return figures{rate, slices.Max(worst).Seconds() * 1000, jain(grants), heldEach, 1e6/rate - heldEach, heldEach * rate / 1e4}, err
	})
}

func (l *lab) hotKey(ctx context.Context, _ *serverSet) error {
	for _, w := range []work{sleepHold, exactHold} {
		c, err := l.contended(ctx, "", 100, w)
		if err != nil {
			return err
		}
		c.wantAgainstBest(1)
		wantAtLeast("fairness", c[0][2], 0.99)
	}
	return nil
}

func (l *lab) localHandoff(ctx context.Context, s *serverSet) error {
	const name = "dlock, 10 ms hand-off"
	handoff, farAddr := dlock.WithLocalHandoff(10*time.Millisecond), s.distant(l.addr)
	if s.err != nil {
		return s.err
	}
	near := l.at(ctx, l.addr, name, handoff)
	held, errHeld := near.contended(ctx, "", 100, sleepHold)
	held.wantAgainstBest(1.15)
	far, errFar := l.at(ctx, farAddr, name, handoff).contended(ctx, "1 ms away: ", 100, sleepHold)
	far.wantAgainstBest(2.5)
	brief, errBrief := near.contended(ctx, "", 100, noHold)
	brief.wantAgainstBest(30)
	if errBrief == nil {
		wantAtMost("worst wait, ms", brief[0][1], 100)
	}
	return errors.Join(errHeld, errFar, errBrief)
}
