package monitor

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/internal/parallel"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/fakeclock"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/memtest"
)

// newMonitor returns a monitor of a store with one lock, so that each snapshot is one Inspect.
func newMonitor(t *testing.T) (*Monitor, *memtest.Store) {
	store := memtest.NewStore()
	client := locktest.NewClient(t, store, dlock.Config{})
	locktest.Take(t, client.Mutex("k"))
	m := New(client)
	t.Cleanup(m.Close)
	return m, store
}

// watch has tabs ask every two seconds for about a minute, each at its own moment.
func watch(t *testing.T, m *Monitor, tabs int) {
	var open parallel.Group
	for tab := range tabs {
		open.Go(func() {
			time.Sleep(time.Duration(tab) * 90 * time.Millisecond)
			for range 30 {
				_, _ = m.Snapshot(t.Context())
				time.Sleep(2 * time.Second)
			}
		})
	}
	open.Wait()
}

func TestTenTabsCostWhatOneDoesAndNoneCostsNothing(t *testing.T) {
	readings := func(tabs int) (n int) {
		fakeclock.Test(t, func(t *testing.T) {
			m, store := newMonitor(t)
			watch(t, m, tabs)
			time.Sleep(time.Hour)
			n = store.Calls(memtest.Inspect)
		})
		return n
	}
	testenv.Equal(t, "readings for no tab, one and ten", [3]int{readings(0), readings(1), readings(10)}, [3]int{0, 37, 37})
}

func TestSlowStoreIsReadAFifthOfTheTime(t *testing.T) {
	fakeclock.Test(t, func(t *testing.T) {
		m, store := newMonitor(t)
		store.Divert(memtest.Inspect, func(_ string, call func() error) error {
			time.Sleep(2 * time.Second)
			return call()
		})
		watch(t, m, 3)
		testenv.Equal(t, "readings of 2 s in 63 s", store.Calls(memtest.Inspect), 7)
	})
}

func TestOneStallSlowsNoLaterReading(t *testing.T) {
	fakeclock.Test(t, func(t *testing.T) {
		m, store := newMonitor(t)
		store.Divert(memtest.Inspect, func(_ string, call func() error) error {
			if store.Calls(memtest.Inspect) == 3 {
				time.Sleep(8 * time.Second)
			}
			return call()
		})
		watch(t, m, 1)
		testenv.Equal(t, "readings in the other 52 s", store.Calls(memtest.Inspect) >= 26, true)
	})
}

func TestWatchedLocksTakeTurnsAtOnePace(t *testing.T) {
	for _, tabs := range []int{1, 10} {
		fakeclock.Test(t, func(t *testing.T) {
			m, store := newMonitor(t)
			for range 30 {
				for tab := range tabs {
					detail, err := m.Lock(t.Context(), fmt.Sprint("key", tab))
					testenv.OK(t, err)
					testenv.Equal(t, "it has had its turn", time.Since(detail.At.UTC()) < time.Duration(tabs)*snapshotEvery, true)
				}
				time.Sleep(2 * time.Second)
			}
			testenv.Equal(t, "readings after each one's first", store.Calls(memtest.Inspect)-tabs, 29)
		})
	}
}

func TestOutageShowsAndPasses(t *testing.T) {
	fakeclock.Test(t, func(t *testing.T) {
		m, store := newMonitor(t)
		store.Divert(memtest.Inspect, memtest.Fail(dlock.ErrUnavailable))
		_, err := m.Snapshot(t.Context())
		testenv.Is(t, err, dlock.ErrUnavailable)
		store.Divert(memtest.Inspect, nil)
		time.Sleep(snapshotEvery + time.Millisecond)
		_, err = m.Snapshot(t.Context())
		testenv.OK(t, err)
	})
}

func TestFrozenStoreShowsBeforeItsCallFailsAndOutdatesTheDoctor(t *testing.T) {
	fakeclock.Test(t, func(t *testing.T) {
		m, store := newMonitor(t)
		after := func(d time.Duration) (doctorsAge time.Duration, _ error) {
			time.Sleep(d)
			_, err := m.Snapshot(t.Context())
			diagnosis, errDoctor := m.Diagnosis(t.Context())
			testenv.OK(t, errDoctor)
			return time.Since(diagnosis.At.UTC()), err
		}
		_, err := after(0)
		testenv.OK(t, err)
		thawed := make(chan struct{})
		store.Divert(memtest.Inspect, func(_ string, call func() error) error {
			<-thawed
			return call()
		})
		thaw := sync.OnceFunc(func() { close(thawed) })
		defer thaw()
		age, err := after(snapshotEvery + minPatience)
		testenv.OK(t, err)
		testenv.Equal(t, "the doctor's age", age, snapshotEvery+minPatience)

		age, err = after(time.Millisecond)
		testenv.Is(t, err, dlock.ErrUnavailable)
		testenv.Equal(t, "its age in the outage", age, 0)
		thaw()
		age, err = after(time.Millisecond)
		testenv.OK(t, err)
		testenv.Equal(t, "its age afterwards", age, 0)
	})
}

func TestEachDeadlockIsKeptOnceAndOnlyTheLatest(t *testing.T) {
	var kept []Graph
	for i := range 30 {
		a, b := fmt.Sprint("a", i/2), fmt.Sprint("b", i/2)
		s := snapshotOf(held(a, "p", 0, waiter(fmt.Sprint("v", i), "q", b)), held(b, "q", 0, waiter(fmt.Sprint("w", i), "p", a)), held("c", "r", 0, waiter("x", "r")))
		s.earlier = kept
		kept = s.withOwnDeadlocks()
	}
	testenv.Equal(t, "deadlocks", len(kept), maxKeptDeadlocks)
	testenv.Equal(t, "the oldest", arrows(kept[0]), "[a5] =1> p, q =1> [a5], [b5] =1> q, p =1> [b5]")
}

func TestReturningViewerGetsNothingStale(t *testing.T) {
	fakeclock.Test(t, func(t *testing.T) {
		m, _ := newMonitor(t)
		watch(t, m, 1)
		time.Sleep(time.Hour)
		snapshot, err := m.Snapshot(t.Context())
		testenv.OK(t, err)
		testenv.Equal(t, "its age", time.Since(snapshot.Summary().At.UTC()), 0)
		testenv.Equal(t, "its history", len(snapshot.Summary().History), 1)
	})
}

func TestViewerWhoLeavesSpoilsNobodysReading(t *testing.T) {
	fakeclock.Test(t, func(t *testing.T) {
		m, store := newMonitor(t)
		store.Divert(memtest.Inspect, func(_ string, call func() error) error {
			time.Sleep(time.Second)
			return call()
		})
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		_, err := m.Snapshot(ctx)
		testenv.Is(t, err, context.DeadlineExceeded)
		_, err = m.Snapshot(t.Context())
		testenv.OK(t, err)

		m.Close()
		_, err = m.Snapshot(t.Context())
		testenv.Is(t, err, dlock.ErrClosed)
	})
}

func TestActivityCountsEachStepAndForgetsOldOnes(t *testing.T) {
	fakeclock.Test(t, func(t *testing.T) {
		activity := NewActivity()
		client := locktest.NewClient(t, memtest.NewStore(), dlock.Config{Observers: []dlock.Observer{activity}})
		lease := locktest.Take(t, client.Mutex("k"))
		locktest.WantBusy(t, client.Mutex("k"))
		_, err := client.Mutex("k", dlock.WithWaitTimeout(time.Second)).Lock(t.Context())
		testenv.Is(t, err, dlock.ErrBusy)
		time.AfterFunc(300*time.Millisecond, func() { _ = lease.Unlock() })
		_, err = client.Mutex("k", dlock.WithMaxHold(time.Second)).Lock(t.Context())
		testenv.OK(t, err)
		time.Sleep(3 * time.Second)

		samples := activity.Samples()
		testenv.Equal(t, "steps", len(samples), 2)
		testenv.Equal(t, "the first", samples[0], Sample{At: samples[0].At, Seconds: 2, Granted: 2, Failed: 1, MeanWait: 150, LongestWait: 300})
		testenv.Equal(t, "the second", samples[1], Sample{At: samples[0].At + 2000, Seconds: 2, Lost: 1})

		time.Sleep(historySpan)
		samples = activity.Samples()
		testenv.Equal(t, "steps", len(samples), int(historySpan/step))
		for _, sample := range samples {
			testenv.Equal(t, "a later step", sample, Sample{At: sample.At, Seconds: 2})
		}
	})
}

// held returns a lock whose holder has token 1, and the id "h-" + key.
func held(key, identity string, age time.Duration, waiters ...dlock.ClaimInfo) dlock.LockInfo {
	holder := dlock.ClaimInfo{ID: "h-" + key, Identity: identity, Mode: driver.Exclusive, Token: 1, Since: time.Now(), Age: age}
	return dlock.LockInfo{Key: key, Holders: []dlock.ClaimInfo{holder}, Waiters: waiters}
}

func waiter(id, identity string, holds ...string) dlock.ClaimInfo {
	w := dlock.ClaimInfo{ID: id, Identity: identity, Mode: driver.Exclusive, Nesting: &driver.Nesting{}}
	for _, key := range holds {
		w.Nesting.Holds = append(w.Nesting.Holds, driver.Hold{Key: key, Token: 1})
	}
	return w
}

func snapshotOf(locks ...dlock.LockInfo) *Snapshot {
	return newSnapshot(dlock.Page{Locks: locks}, new(revocations))
}

func TestSearchRanksAllLocksAndNotJustAPage(t *testing.T) {
	labelled := held("c", "web", time.Hour)
	labelled.Holders[0].Labels = map[string]string{"route": "/Pay"}
	s := snapshotOf(held("a", "web", time.Second), held("b", "Cron", time.Minute, waiter("w", "web")), labelled,
		dlock.LockInfo{Key: "d", Holders: []dlock.ClaimInfo{{Foreign: true}}})
	for q, want := range map[Search]string{
		{"", ByAge, 0, 9}: "cbad of 4", {"", ByAge, 1, 2}: "ba of 4", {"", ByWaiters, 0, 2}: "ba of 4", {"", ByKey, 3, 9}: "d of 4", {"", ByKey, 9, 9}: " of 4",
		{"WEB", ByAge, 0, 9}: "cba of 3", {"cron", ByAge, 0, 9}: "b of 1", {"route=/pay", ByKey, 0, 9}: "c of 1", {".*", ByKey, 0, 9}: " of 0",
	} {
		found, keys := s.Search(q), ""
		for _, lock := range found.Locks {
			keys += lock.Text
		}
		testenv.Equal(t, fmt.Sprint(q), fmt.Sprint(keys, " of ", found.Total), want)
	}
	testenv.Equal(t, "the busiest are only the contended", len(s.Summary().Busiest), 1)
}

func arrows(g Graph) string {
	names := make(map[string]string)
	for _, n := range g.Nodes {
		names[n.ID] = n.Identity
		if n.Lock != nil {
			names[n.ID] = "[" + n.Lock.Text + "]"
		} else if n.Others {
			names[n.ID] = "others"
		}
	}
	var lines []string
	for _, e := range g.Edges {
		lines = append(lines, fmt.Sprint(names[e.From], map[bool]string{false: " -", true: " ="}[e.Deadlocked], e.Calls, "> ", names[e.To]))
	}
	return strings.Join(lines, ", ")
}

func TestGraphHasACycleOnlyForADeadlock(t *testing.T) {
	g := snapshotOf(held("a", "p", 0, waiter("1", "q", "b"), waiter("2", "r")), held("b", "q", 0, waiter("3", "p", "a"))).Graph()
	testenv.Equal(t, "a deadlock", arrows(g), "[a] =1> p, q =1> [a], r -1> [a], [b] =1> q, p =1> [b]")
	testenv.Equal(t, "its nodes", len(g.Nodes), 5)

	g = snapshotOf(held("a", "p", 0, waiter("1", "q"), waiter("2", "q")), held("b", "q", 0, waiter("3", "p")), held("c", "p", 0)).Graph()
	testenv.Equal(t, "unrelated calls of two processes", arrows(g), "[a] -1> p, q -2> [a], [b] -1> q, p -1> [b]")
	testenv.Equal(t, "their nodes", len(g.Nodes), 6)
}

func TestEachOfManyDeadlocksIsDrawnWholeOrNotAtAll(t *testing.T) {
	var accounts, orders []dlock.LockInfo
	for i := 10; i < 50; i++ {
		account, order := fmt.Sprint("account", i), fmt.Sprint("order", i)
		accounts = append(accounts, held(account, "p", 0, waiter("w"+account, "q", order)))
		orders = append(orders, held(order, "q", 0, waiter("w"+order, "p", account)))
	}
	g := snapshotOf(append(accounts, orders...)...).Graph()
	testenv.Equal(t, "the nodes and edges of 15 cycles, and the locks left out", [3]int{len(g.Nodes), len(g.Edges), g.Omitted}, [3]int{60, 60, 50})
}

func TestGraphOfManyWaitersIsBoundedAndHidesNoDeadlock(t *testing.T) {
	var waiters []dlock.ClaimInfo
	for i := range 1000 {
		waiters = append(waiters, waiter(fmt.Sprint("w", i), fmt.Sprint("host", i)))
	}
	var locks []dlock.LockInfo
	for i := range 40 {
		locks = append(locks, held(fmt.Sprintf("hot%02d", i), "p", 0, waiters...))
	}
	s := snapshotOf(append(locks, held("x", "p", 0, append(waiters[:20:20], waiter("1", "q", "y"))...), held("y", "q", 0, waiter("2", "p", "x")))...)
	g := s.Graph()
	testenv.Contains(t, arrows(g), "others -14> [x], q =1> [x]", "p =1> [y]", "others -994> [hot00]")
	testenv.Equal(t, "locks left out", g.Omitted, 12)
	lock := s.contended()[0].row(maxClaims, s.revoked)
	testenv.Equal(t, "waiters shown and counted", [2]int{len(lock.Waiters), lock.WaiterCount}, [2]int{maxClaims, 1000})
}
