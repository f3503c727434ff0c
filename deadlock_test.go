package dlock_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/memtest"
)

// detection is how long a cycle may last.
const detection = 2 * time.Second

// nest has the holder of work wait for locker, a moment after any earlier waiter.
func (r *rig) nest(work context.Context, locker *dlock.Locker) *locktest.Waiter {
	r.Helper()
	pass(time.Millisecond)
	return r.enqueue(work, locker)
}

// wantVictim gives the clients time to find a cycle, and no more.
func (r *rig) wantVictim(victim *locktest.Waiter, others ...*locktest.Waiter) (message string) {
	r.Helper()
	pass(detection)
	began := time.Now()
	err := victim.Err(r)
	testenv.Is(r, err, dlock.ErrDeadlock, dlock.ErrCycle)
	testenv.IsNot(r, err, dlock.ErrBusy)
	testenv.Equal(r, "the time past the limit", time.Since(began), 0)
	r.wantPatience(others...)
	return err.Error()
}

func (r *rig) wantPatience(waiters ...*locktest.Waiter) {
	r.Helper()
	pass(time.Minute)
	for _, w := range waiters {
		w.WantWaiting(r)
	}
}

func TestOppositeOrdersCostOneCall(t *testing.T) {
	run(t, func(r *rig) {
		_, workA := r.hold(r.Context(), r.client.Mutex("a"))
		b, workB := r.hold(r.Context(), r.rival.Mutex("b"))
		first := r.nest(workA, r.client.Mutex("b"))
		pass(time.Hour)
		message := r.wantVictim(r.nest(workB, r.rival.Mutex("a")), first)
		testenv.Contains(r, message, `this call holds "b" and waits for "a"`, `holds "a" and waits for "b"`, "Multi")

		testenv.OK(r, b.Unlock())
		first.Lease(r)
	})
}

func TestCycleWithinOneClientIsFound(t *testing.T) {
	run(t, func(r *rig) {
		_, workA := r.hold(r.Context(), r.client.Mutex("a"))
		_, workB := r.hold(r.Context(), r.client.Mutex("b"))
		first := r.nest(workA, r.client.Mutex("b"))
		r.wantVictim(r.nest(workB, r.client.Mutex("a")), first)
	})
}

func TestCycleThroughMultisPartialHoldIsFound(t *testing.T) {
	run(t, func(r *rig) {
		_, work := r.hold(r.Context(), r.rival.Mutex("b"))
		gate := locktest.Take(r, r.rival.Mutex("a"))
		multi := r.nest(r.Context(), r.client.Multi([]string{"a", "b"}))
		nested := r.nest(work, r.rival.Mutex("a"))
		pass(time.Millisecond)
		testenv.OK(r, gate.Unlock())

		r.wantVictim(multi)
		nested.Lease(r) // Multi has given its first key back
	})
}

func TestCycleThroughAWaitingWriterIsFound(t *testing.T) {
	run(t, func(r *rig) {
		_, reading := r.hold(r.Context(), r.client.RWMutex("a").Reader())
		_, workB := r.hold(r.Context(), r.rival.Mutex("b"))
		writer := r.nest(r.Context(), r.rival.Mutex("a"))
		first := r.nest(reading, r.client.Mutex("b"))
		r.wantVictim(r.nest(workB, r.rival.RWMutex("a").Reader()), writer, first)
	})
}

func TestWaiterBehindACycleIsNotItsVictim(t *testing.T) {
	run(t, func(r *rig) {
		_, workA := r.hold(r.Context(), r.client.Mutex("a"))
		_, workB := r.hold(r.Context(), r.rival.Mutex("b"))
		_, workC := r.hold(r.Context(), r.client.Mutex("c"))
		first, second := r.nest(workA, r.client.Mutex("b")), r.nest(workB, r.rival.Mutex("a"))
		r.wantVictim(second, first, r.nest(workC, r.client.Mutex("a")))
	})
}

// readers returns the work of n holders of a read lock on "r".
func (r *rig) readers(n int) (works []context.Context) {
	for range n {
		_, work := r.hold(r.Context(), r.client.RWMutex("r").Reader())
		works = append(works, work)
	}
	return works
}

func TestCallsThatJoinAKnotLateAreSpared(t *testing.T) {
	run(t, func(r *rig) {
		readers := r.readers(40)
		_, work := r.hold(r.Context(), r.rival.Mutex("b"))
		spared := []*locktest.Waiter{r.nest(readers[0], r.client.Mutex("b"))}
		writer := r.nest(work, r.rival.Mutex("r"))
		for _, reader := range readers[1:] {
			spared = append(spared, r.nest(reader, r.client.Mutex("b")))
		}
		r.wantVictim(writer, spared...)
	})
}

func TestManyCyclesThroughOneCallAreBrokenTogether(t *testing.T) {
	run(t, func(r *rig) {
		readers := r.readers(200)
		_, work := r.hold(r.Context(), r.rival.Mutex("b"))
		writer := r.nest(work, r.rival.Mutex("r"))
		for _, reader := range readers {
			r.nest(reader, r.client.Mutex("b"))
		}
		pass(detection)
		testenv.Equal(r, "waiters", len(locktest.Inspect(r, r.rival, "b").Waiters), 0)
		r.wantPatience(writer)
	})
}

func TestSemaphoreIsStuckOnlyIfAllItsHoldersAre(t *testing.T) {
	run(t, func(r *rig) {
		pool := r.client.Semaphore("pool", 2)
		_, permit1 := r.hold(r.Context(), pool)
		_, permit2 := r.hold(r.Context(), pool)
		_, work := r.hold(r.Context(), r.rival.Mutex("m"))
		first, second := r.nest(permit1, r.client.Mutex("m")), r.nest(work, r.rival.Semaphore("pool", 2))
		r.wantPatience(first, second)
		r.wantVictim(r.nest(permit2, r.client.Mutex("m")), first, second)
	})
}

func TestCycleWithARevokedHolderClearsByItself(t *testing.T) {
	run(t, func(r *rig) {
		_, workA := r.hold(r.Context(), r.client.Mutex("a"))
		_, workB := r.hold(r.Context(), r.rival.Mutex("b"))
		r.nest(context.WithoutCancel(workA), r.client.Mutex("b"))
		second := r.nest(workB, r.rival.Mutex("a"))
		locktest.Revoke(r, r.rival, "a")
		second.Lease(r)
	})
}

// The first search here sees both halves of a cycle, though one has gone by the
// time that it reads the other.
func TestCycleSeenOnlyOnceHasNoVictim(t *testing.T) {
	run(t, func(r *rig) {
		_, workA := r.hold(r.Context(), r.client.Mutex("a"))
		_, workB := r.hold(r.Context(), r.rival.Mutex("b"))
		opposed := r.nest(workB, r.rival.Mutex("a"))
		victim := r.nest(workA, r.client.Mutex("b"))
		r.store.Divert(memtest.Inspect, func(key string, call func() error) error {
			err := call()
			if key == "a" {
				opposed.Cancel()
			}
			return err
		})
		r.wantPatience(victim)
		testenv.Equal(r, "the store was searched", r.store.Calls(memtest.Inspect) > 2, true)
	})
}

func TestCycleIsFoundAfterAnOutage(t *testing.T) {
	run(t, func(r *rig) {
		_, workA := r.hold(r.Context(), r.client.Mutex("a"))
		_, workB := r.hold(r.Context(), r.rival.Mutex("b"))
		r.store.Divert(memtest.Inspect, memtest.Fail(dlock.ErrUnavailable))
		first, second := r.nest(workB, r.rival.Mutex("a")), r.nest(workA, r.client.Mutex("b"))
		r.wantPatience(first, second)
		r.store.Divert(memtest.Inspect, nil)
		r.wantVictim(second, first)
	})
}

func TestStoreIsSearchedOnlyDuringALongNestedWait(t *testing.T) {
	run(t, func(r *rig) {
		var searches atomic.Int32
		r.store.Divert(memtest.Inspect, func(_ string, call func() error) error {
			searches.Add(1)
			return call()
		})
		locktest.Take(r, r.rival.Mutex("plain"))
		r.wantPatience(r.enqueue(r.Context(), r.client.Mutex("plain")))
		testenv.Equal(r, "what a plain waiter records", locktest.Inspect(r, r.rival, "plain").Waiters[0].Nesting, nil)

		_, work := r.hold(r.Context(), r.client.Mutex("outer"))
		brief := r.nest(work, r.client.Mutex("plain"))
		pass(900 * time.Millisecond)
		brief.Cancel()
		pass(time.Minute)
		testenv.Equal(r, "searches", searches.Load(), 0)

		long := r.nest(work, r.client.Mutex("plain"))
		r.wantPatience(long)
		long.Cancel()
		pass(time.Second)
		testenv.Equal(r, "it searched", searches.Swap(0) > 0, true)
		pass(time.Minute)
		testenv.Equal(r, "searches after the wait", searches.Load(), 0)
	})
}

func TestLongCycleHasOneVictimAndAShortMessage(t *testing.T) {
	run(t, func(r *rig) {
		const n = 50
		var works []context.Context
		for i := range n {
			_, work := r.hold(r.Context(), r.client.Mutex(fmt.Sprint(i)))
			works = append(works, work)
		}
		var waiters []*locktest.Waiter
		for i, work := range works {
			waiters = append(waiters, r.nest(work, r.client.Mutex(fmt.Sprint((i+1)%n))))
		}
		stuck := func() int {
			page, err := r.rival.List(r.Context(), dlock.Query{})
			testenv.OK(r, err)
			return len(dlock.Deadlocked(page.Locks))
		}
		testenv.Equal(r, "claims in the cycle", stuck(), 2*n)
		testenv.Contains(r, r.wantVictim(waiters[n-1], waiters[:n-1]...), "and 40 more")
		testenv.Equal(r, "claims in the cycle", stuck(), 0)
	})
}
