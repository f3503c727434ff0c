package dlock_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/dlockmem"
	"github.com/go-dlock/dlock/internal/parallel"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/fakeclock"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
)

// A step takes a lock inside those of the steps before it.
type step struct {
	pause time.Duration // before it; no two are alike, so a program always runs the same way
	keys  []string      // a key that is a number is a semaphore of that many
	read  bool
}

func (s step) locker(client *dlock.Client) *dlock.Locker {
	switch limit := int(s.keys[0][0] - '0'); {
	case limit <= 9:
		return client.Semaphore(s.keys[0], limit)
	case s.read:
		return client.RWMutex(s.keys[0]).Reader()
	default:
		return client.Multi(s.keys)
	}
}

// randomProgram returns the steps of each of a few workers.
func randomProgram(random *rand.Rand) (workers [][]step) {
	for range 3 + random.IntN(5) {
		keys := []string{"a", "b", "c", "d", "e", "2", "3"}
		random.Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
		var steps []step
		for range 1 + random.IntN(3) {
			s := step{pause: time.Duration(random.Int64N(int64(20 * time.Second))), keys: keys[:1], read: random.IntN(3) == 0}
			if !s.read && keys[0] >= "a" && keys[1] >= "a" && random.IntN(3) == 0 {
				s.keys = keys[:2]
			}
			steps, keys = append(steps, s), keys[len(s.keys):]
		}
		workers = append(workers, steps)
	}
	return workers
}

// staggered delays each worker's claims by its own instant, so that those
// who wake together do not race for their next keys.
type (
	staggered      struct{ *dlockmem.Backend }
	staggeredClaim struct{ driver.Claim }
	delayKey       struct{}
)

func (s staggered) Claim(req driver.Request) (driver.Claim, error) {
	claim, err := s.Backend.Claim(req)
	return staggeredClaim{claim}, err
}

func (c staggeredClaim) Acquire(ctx context.Context) (driver.Grant, error) {
	time.Sleep(ctx.Value(delayKey{}).(time.Duration))
	return c.Claim.Acquire(ctx)
}

// play runs a program on three clients, and returns the workers that hung and,
// in order, those that got ErrDeadlock.
func play(t *testing.T, program [][]step, detect bool) (hung, victims []int) {
	fakeclock.Test(t, func(t *testing.T) {
		var store driver.Backend = staggered{dlockmem.New()}
		if !detect {
			store = struct{ driver.Backend }{store}
		}
		var clients []*dlock.Client
		for range 3 {
			clients = append(clients, locktest.NewClient(t, store, dlock.Config{TTL: time.Hour}))
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		var mu sync.Mutex
		var workers parallel.Group
		for i, steps := range program {
			workers.Go(func() {
				err := perform(context.WithValue(ctx, delayKey{}, time.Duration(1)<<(2*i)), clients[i%len(clients)], steps)
				mu.Lock()
				defer mu.Unlock()
				switch {
				case ctx.Err() != nil:
					hung = append(hung, i)
				case errors.Is(err, dlock.ErrDeadlock):
					victims = append(victims, i)
				case err != nil:
					t.Error(err)
				}
			})
		}
		workers.Wait()
	})
	return hung, victims
}

func perform(ctx context.Context, client *dlock.Client, steps []step) error {
	time.Sleep(steps[0].pause)
	return steps[0].locker(client).Do(ctx, func(ctx context.Context) error {
		if len(steps) == 1 {
			time.Sleep(steps[0].pause) // a long plain hold
			return nil
		}
		return perform(ctx, client, steps[1:])
	})
}

// The oracle is the same program on a store that cannot be searched.
func TestDetectionFailsOnlyCallsThatWouldHang(t *testing.T) {
	const programs = 1000
	deadlocked := 0
	for seed := range uint64(programs) {
		program := randomProgram(rand.New(rand.NewPCG(seed, 5)))
		doomed, _ := play(t, program, false)
		hung, victims := play(t, program, true)
		switch what := fmt.Sprintf("seed %d, in which %v hang without detection", seed, doomed); {
		case len(hung) > 0:
			t.Fatalf("%s: %v still do", what, hung)
		case len(victims) > 0 && !slices.Contains(doomed, victims[0]):
			t.Fatalf("%s: %v got ErrDeadlock", what, victims)
		case len(victims) > 0 && len(victims) >= len(doomed):
			t.Fatalf("%s: none went on", what)
		case len(doomed) > 0:
			deadlocked++
		}
	}
	testenv.Equal(t, fmt.Sprintf("%d of the programs deadlock, which is a fair share", deadlocked), deadlocked > programs/10 && deadlocked < programs*9/10, true)
}
