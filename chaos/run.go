//go:build unix

package chaos

import (
	"database/sql"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/go-dlock/dlock/chaos/history"
	"github.com/go-dlock/dlock/chaos/plan"
	"github.com/go-dlock/dlock/guard/sqlfence"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/sqltest"
)

// recovery is how soon after the healing every key must be granted again, and
// how soon after the last unlock nothing may be left.
const recovery = 2 * plan.TTL

// A run is one set of workers on one store, and its history.
type run struct {
	testing.TB
	random   *rand.Rand
	store    *store
	database string
	db       *sql.DB
	workers  []*worker
	sequel   *fault // must be the next of the store's

	mu        sync.Mutex
	history   *history.History
	grantedAt map[string]history.Time // each key's latest
}

// A crew is the workers' programs, each with an equal share of them.
type crew struct {
	programs []string
	rushers  int
}

func startRun(t testing.TB, seed uint64, workers crew, s *store, postgres *sqltest.Server) *run {
	r := &run{
		TB: t, random: rand.New(rand.NewPCG(seed, 0)), store: s, database: postgres.NewDatabase(t),
		history: history.New(), grantedAt: make(map[string]history.Time),
	}
	r.db = sqltest.Open(t, r.database)
	testenv.OK(t, sqlfence.PostgreSQL.Install(t.Context(), r.db))
	_, err := r.db.ExecContext(t.Context(), `CREATE TABLE counter AS SELECT 0::bigint AS value; CREATE TABLE increments (id bigint PRIMARY KEY, value bigint)`)
	testenv.OK(t, err)
	s.awaitHealth()
	for number := range workerCount {
		r.workers = append(r.workers, r.addWorker(number, workers.programs[number*len(workers.programs)/workerCount], workers.rushers))
	}
	if !r.awaitGrants(history.Now(), testenv.Patience) {
		t.Fatal("some keys were not granted even before any fault")
	}
	return r
}

func (r *run) record(change func(*history.History)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(r.history)
}

// promises leaves out the keys that are held for long, since they are granted rarely.
func (r *run) promises() history.Promises {
	keys := slices.Concat([]string{plan.Mutex, plan.ReadWrite, plan.Counter}, plan.Accounts)
	if r.store.Kind != plan.Redlock {
		keys = append(keys, plan.Semaphore)
	}
	for number := range workerCount {
		keys = append(keys, plan.OwnKey(number, 0))
	}
	return history.Promises{Exclusion: !r.store.forgets, TTL: plan.TTL, Keys: keys, Recovery: recovery, Linked: plan.Accounts}
}

func (r *run) awaitGrants(since history.Time, timeout time.Duration) (granted bool) {
	for keys := r.promises().Keys; history.Now() < since.Add(timeout); time.Sleep(20 * time.Millisecond) {
		r.mu.Lock()
		granted = !slices.ContainsFunc(keys, func(key string) bool { return r.grantedAt[key] < since })
		r.mu.Unlock()
		if granted {
			break
		}
	}
	return granted
}

// An injection is a fault, and its victim if it strikes a worker.
type injection struct {
	fault
	victim *worker
}

// episode strikes the injections one after another, heals them all, and lets the workers recover.
func (r *run) episode(length time.Duration, injections ...injection) {
	e, failedOver := history.Episode{Began: history.Now()}, r.store.watchPrimaries()
	var heals []func()
	for _, b := range injections {
		time.Sleep(r.upTo(200 * time.Millisecond))
		e.Faults, heals = append(e.Faults, b.name), append(heals, b.inject(r, b.victim))
		if b.victim != nil {
			e.Victims = append(e.Victims, b.victim.assignment.Worker)
		} else {
			e.Effect = max(e.Effect, b.effect)
		}
	}
	time.Sleep(length)
	for _, heal := range slices.Backward(heals) {
		heal()
	}
	r.store.awaitHealth()
	e.Healed = history.Now()
	if failedOver() { // as a sentinel may decide when its connections are killed
		e.Effect = max(e.Effect, history.LosesRecords)
	}
	r.awaitGrants(e.Healed, 3*recovery) // the check says if it was late
	r.record(func(h *history.History) { h.Episodes = append(h.Episodes, e) })
	time.Sleep(r.upTo(time.Second))
}

func (r *run) upTo(d time.Duration) time.Duration { return time.Duration(r.random.Int64N(int64(d))) }

// injectFaults follows the seed's schedule for at least d. Each episode has up to two
// faults of workers, and every other one a fault of the store too.
func (r *run) injectFaults(d time.Duration) {
	ofWorkers, ofStore := r.shuffled(workerFaults), r.shuffled(slices.Concat(r.store.faults, sharedFaults))
	for end, withStore := time.Now().Add(d), true; time.Now().Before(end) || r.sequel != nil; withStore = !withStore {
		var injections []injection
		victims := r.random.Perm(workerCount)[:r.random.IntN(2)+1]
		for _, victim := range victims {
			injections = append(injections, injection{ofWorkers(), r.workers[victim]})
		}
		if withStore && r.sequel != nil {
			injections, r.sequel = append(injections, injection{fault: *r.sequel}), nil
		} else if withStore {
			injections = append(injections, injection{fault: ofStore()})
		}
		r.episode(plan.TTL/10+r.upTo(3*plan.TTL/2), injections...)
	}
}

// shuffled returns every fault once before it returns any again.
func (r *run) shuffled(faults []fault) (next func() fault) {
	var left []int
	return func() fault {
		if len(left) == 0 {
			left = r.random.Perm(len(faults))
		}
		next := faults[left[0]]
		left = left[1:]
		return next
	}
}

// finish looks for leftovers while the workers live, since their death would hide those that they keep alive.
func (r *run) finish() *history.History {
	for _, w := range r.workers {
		w.tell(plan.Rest)
	}
	for _, w := range r.workers {
		testenv.OK(r, w.AwaitOutput("\n"+plan.Idle+"\n")) // a driver may log the word too
	}
	r.store.catchUp()
	leftovers := r.store.leftovers()
	for end := time.Now().Add(recovery); len(leftovers) > 0 && time.Now().Before(end); leftovers = r.store.leftovers() {
		time.Sleep(50 * time.Millisecond)
	}
	for _, w := range r.workers {
		w.stop()
	}

	h := r.history
	h.Ended, h.Leftovers = history.Now(), leftovers
	testenv.OK(r, r.db.QueryRowContext(r.Context(), `SELECT value FROM counter`).Scan(&h.Counter))
	rows, err := r.db.QueryContext(r.Context(), `SELECT id, value FROM increments`)
	testenv.OK(r, err)
	defer rows.Close()
	for rows.Next() {
		var id uint64
		var value int64
		testenv.OK(r, rows.Scan(&id, &value))
		h.Written[id] = value
	}
	testenv.OK(r, rows.Err())
	return h
}
