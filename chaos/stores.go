//go:build unix

package chaos

import (
	"testing"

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

	// isHealthy judges by the servers' own word, and never by dlock's.
	isHealthy func() bool
	leftovers func() []string
}

func (s *store) awaitHealth() { testenv.Await(s.t, "the store has healed", s.isHealthy) }

var topologies = []struct {
	name  string
	start func(testing.TB) *store
}{
	{"redis", startRedis},
	{"forgetful", startForgetfulRedis},
	{"sentinel", startSentinel},
	{"cluster", startCluster},
	{"redlock", startRedlock},
	{"zookeeper", startZooKeeper},
	{"postgresql", startPostgreSQL},
	{"mysql", startMySQL},
}

// ofStore makes a fault of one that needs no victim.
func ofStore(name string, inject func(r *run) (heal func())) fault {
	return fault{name, func(r *run, _ *worker) func() { return inject(r) }}
}

func pick[T any](r *run, from []T) T { return from[r.random.IntN(len(from))] }
