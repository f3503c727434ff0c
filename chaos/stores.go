//go:build unix

package chaos

import (
	"testing"

	"github.com/go-dlock/dlock/chaos/history"
	"github.com/go-dlock/dlock/chaos/plan"
	"github.com/go-dlock/dlock/internal/testenv"
)

// A store is a deployment of servers, and what can go wrong with it.
type store struct {
	plan.Store
	t       testing.TB
	servers []string // every address that a worker may dial
	faults  []fault
	forgets bool // it is set up so that it cannot promise exclusion

	clocks        []*testenv.Host // that may go wrong
	clockFaults   []fault         // which the released commit does not withstand
	afterStepBack func()          // may be nil
	steppedBack   bool            // one of the clocks has

	// isHealthy judges by the servers' own word, and never by dlock's.
	isHealthy func() bool
	leftovers func() []string
	primaries func() string // nil unless the servers can fail over by themselves
}

func (s *store) awaitHealth() { testenv.Await(s.t, "the store has healed", s.isHealthy) }

// watchPrimaries returns a function that reports whether there has been a failover since.
func (s *store) watchPrimaries() (changed func() bool) {
	if s.primaries == nil {
		return func() bool { return false }
	}
	before := s.primaries()
	return func() bool { return s.primaries() != before }
}

var topologies = []struct {
	name     string
	start    func(testing.TB) *store
	released bool // the released commit works on it
}{
	{"redis", startRedis, true},
	{"forgetful", startForgetfulRedis, true},
	{"proxy", startShardingProxy, false},
	{"sentinel", startSentinel, true},
	{"cluster", startCluster, true},
	{"redlock", startRedlock, true},
	{"zookeeper", startZooKeeper, true},
	{"postgresql", startPostgreSQL, false},
	{"mysql", startMySQL, false},
}

// ofStore makes a fault of one that needs no victim.
func ofStore(name string, effect history.Effect, inject func(r *run) (heal func())) fault {
	return fault{name, effect, func(r *run, _ *worker) func() { return inject(r) }}
}

func pick[T any](r *run, from []T) T { return from[r.random.IntN(len(from))] }
