package dlock_test

import (
	"context"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/internal/parallel"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/memtest"
)

func TestReentryTable(t *testing.T) {
	run(t, func(r *rig) {
		write, read := r.client.Mutex("k"), r.client.RWMutex("k").Reader()
		permit, otherPermit := r.client.Semaphore("k", 1), r.client.Semaphore("k", 2)
		for _, row := range []struct {
			held, asked *dlock.Locker
			want        error
		}{
			{write, write, nil},
			{write, read, nil},
			{read, read, nil},
			{read, write, dlock.ErrDeadlock},
			{permit, permit, nil},
			{permit, otherPermit, dlock.ErrConflict},
			{permit, write, dlock.ErrConflict},
			{write, permit, dlock.ErrConflict},
			{read, permit, dlock.ErrConflict},
		} {
			outer, ctx := r.hold(r.Context(), row.held)
			calls := r.store.Calls(memtest.Acquire)
			testenv.Is(r, row.asked.Do(ctx, func(ctx context.Context) error {
				inner, _ := dlock.FromContext(ctx, "k")
				testenv.Equal(r, "the nested lease is the outer one", inner == outer, false)
				testenv.Equal(r, "the nested token", inner.Token(), outer.Token())
				return nil
			}), row.want)
			testenv.Equal(r, "calls to the store", r.store.Calls(memtest.Acquire), calls)
			testenv.OK(r, outer.Unlock())
		}
	})
}

func TestNestedReadCannotWriteAgain(t *testing.T) {
	run(t, func(r *rig) {
		rw := r.client.RWMutex("k")
		_, writing := r.hold(r.Context(), rw.Writer())
		_, reading := r.hold(writing, rw.Reader())
		testenv.Is(r, rw.Writer().Do(reading, noWork), dlock.ErrDeadlock)
	})
}

func TestReaderReentersPastAWaitingWriter(t *testing.T) {
	run(t, func(r *rig) {
		read := r.client.RWMutex("k").Reader()
		_, ctx := r.hold(r.Context(), read)
		writer := r.enqueue(r.Context(), r.rival.Mutex("k"))
		r.hold(ctx, read)
		r.hold(ctx, read)
		writer.WantWaiting(r)
	})
}

func TestSiblingsTakeTurns(t *testing.T) {
	run(t, func(r *rig) {
		for _, locker := range []*dlock.Locker{r.client.Mutex("mutex"), r.client.Semaphore("pool", 5)} {
			_, ctx := r.hold(r.Context(), locker)
			first, _ := r.hold(ctx, locker)
			testenv.Is(r, locker.TryDo(ctx, noWork), dlock.ErrBusy)
			quitter, second := r.enqueue(ctx, locker), r.enqueue(ctx, locker)

			quitter.Cancel()
			testenv.Is(r, quitter.Err(r), dlock.ErrBusy, context.Canceled)
			testenv.OK(r, first.Unlock())
			second.Lease(r)
		}
	})
}

func TestLockGoesWithTheLastDescendant(t *testing.T) {
	run(t, func(r *rig) {
		mutex := r.client.Mutex("k")
		root, ctx := r.hold(r.Context(), mutex)
		ctx = context.WithoutCancel(ctx)
		child, childCtx := r.hold(ctx, mutex)
		grandchild, _ := r.hold(context.WithoutCancel(childCtx), mutex)

		testenv.OK(r, child.Unlock())
		sibling := r.enqueue(ctx, mutex) // the grandchild still has the child's turn
		testenv.OK(r, root.Unlock())
		pass(3 * ttl)
		sibling.WantWaiting(r)

		testenv.OK(r, grandchild.Unlock())
		if sibling.Lease(r).Token() <= root.Token() {
			r.Error("the sibling entered through a lease that was unlocked")
		}
	})
}

func TestLossReachesEveryDescendant(t *testing.T) {
	run(t, func(r *rig) {
		mutex := r.client.Mutex("k")
		root, ctx := r.hold(r.Context(), mutex)
		child, childCtx := r.hold(context.WithoutCancel(ctx), mutex)
		_, work := r.hold(context.WithoutCancel(childCtx), mutex)
		testenv.OK(r, child.Unlock())
		testenv.OK(r, root.Unlock())

		r.store.Divert(memtest.Renew, r.hang)
		pass(ttl)
		testenv.Is(r, context.Cause(work), dlock.ErrLost)
		testenv.Is(r, mutex.Do(context.WithoutCancel(work), noWork), dlock.ErrLost)
		testenv.Is(r, mutex.Do(work, noWork), dlock.ErrLost)
		testenv.Equal(r, "warnings", r.log.Count("lease lost"), 1)
	})
}

func TestMultiReentersTheKeysAlreadyHeld(t *testing.T) {
	run(t, func(r *rig) {
		outer, ctx := r.hold(r.Context(), r.client.Mutex("b"))
		multi, ctx := r.hold(ctx, r.client.Multi([]string{"a", "b", "c"}))
		testenv.OK(r, r.client.Mutex("c").TryDo(ctx, noWork))
		testenv.Equal(r, "calls to the store", r.store.Calls(memtest.Acquire), 3)

		testenv.OK(r, multi.Unlock())
		locktest.WantFree(r, r.rival.Multi([]string{"a", "c"}))
		locktest.WantBusy(r, r.rival.Mutex("b"))
		testenv.OK(r, outer.Unlock())
	})
}

func TestOwnershipIsByKeyClientAndContext(t *testing.T) {
	run(t, func(r *rig) {
		a, ctx := r.hold(r.Context(), r.client.Mutex("a"))
		b, ctx := r.hold(ctx, r.client.Mutex("b"))
		found := func(ctx context.Context, key string) *dlock.Lease {
			lease, ok := dlock.FromContext(ctx, key)
			testenv.Equal(r, "ok", ok, lease != nil)
			return lease
		}
		testenv.Equal(r, "the lease on a", found(ctx, "a"), a)
		testenv.Equal(r, "the lease on c", found(ctx, "c"), nil)
		testenv.Equal(r, "the lease on a, without leases", found(dlock.WithoutLeases(ctx), "a"), nil)
		testenv.Is(r, r.client.Mutex("a").TryDo(dlock.WithoutLeases(ctx), noWork), dlock.ErrBusy)
		testenv.Is(r, r.rival.Mutex("a").TryDo(ctx, noWork), dlock.ErrBusy)

		testenv.OK(r, b.Unlock())
		testenv.Equal(r, "the lease on b, unlocked", found(ctx, "b"), nil)
	})
}

// Goroutines fan out under random nestings of one mutex, some outliving their
// parents. Those that start nothing further must never overlap.
func TestRandomNestingKeepsExclusion(t *testing.T) {
	for seed := range uint64(50) {
		run(t, func(r *rig) {
			room := locktest.Room{Capacity: 1}
			var all parallel.Group
			var descend func(ctx context.Context, path uint64, depth int)
			descend = func(ctx context.Context, path uint64, depth int) {
				random := rand.New(rand.NewPCG(seed, path))
				pause := func() { time.Sleep(time.Duration(random.IntN(5)) * time.Second) }
				err := r.client.Mutex("k").Do(ctx, func(ctx context.Context) error {
					children := random.IntN(4 - depth)
					if children == 0 {
						defer room.Enter(r)()
					}
					for i := range uint64(children) {
						all.Go(func() { descend(context.WithoutCancel(ctx), 4*path+i, depth+1) })
					}
					pause()
					return nil
				})
				if err != nil {
					r.Errorf("seed %d: %v", seed, err)
				}
			}
			for path := range uint64(3) {
				all.Go(func() { descend(r.Context(), 4+path, 0) })
			}
			all.Wait()
			locktest.WantFree(r, r.rival.Mutex("k"))
		})
	}
}

func TestWaitToReenterEndsWhenAnEarlierKeyIsLost(t *testing.T) {
	run(t, func(r *rig) {
		_, ctx := r.hold(r.Context(), r.client.Mutex("b"))
		r.hold(ctx, r.client.Mutex("b"))
		r.enqueue(ctx, r.client.Multi([]string{"a", "b"}))
		first := locktest.Inspect(r, r.rival, "a").Holders[0].Token
		r.store.Memory.Lose("a")
		pass(0)
		testenv.Equal(r, "it has started again", locktest.Inspect(r, r.rival, "a").Holders[0].Token > first, true)
	})
}
