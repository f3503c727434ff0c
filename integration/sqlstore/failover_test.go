//go:build unix

package sqlstore

import (
	"strings"
	"testing"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/locktest"
	"github.com/go-dlock/dlock/internal/testenv/sqltest"
)

func TestLocksOutlastARestartAndAFailover(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(testing.TB) *sqltest.Pair{"PostgreSQL": sqltest.StartPostgreSQLPair, "MariaDB": sqltest.StartMariaDBPair} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			pair := start(t)
			r := newRig(t, nil, pair.Source)
			holder, rival := r.client(longTTL), r.client(longTTL)
			lease := locktest.Take(t, holder.Mutex("k"))
			first := locktest.Wait(t.Context(), rival.Mutex("k"))
			r.awaitWaiters(1)
			locktest.WantDiagnosis(t, rival, "ok replicas: commits wait for a standby", "warning persistence")
			heal := func(step func()) {
				step()
				testenv.Await(t, "it has a standby", pair.IsHealthy)
				locktest.WantBusy(t, rival.Mutex("k"))
				first.WantWaiting(t)
			}

			restart := pair.Crash()
			testenv.Is(t, rival.Mutex("other").TryDo(t.Context(), nothing), dlock.ErrUnavailable)
			heal(restart)

			promote := pair.FailOver()
			patient := locktest.Wait(t.Context(), holder.Mutex("free"))
			testenv.Await(t, "the replica is named", func() bool { // a call may first share a dial from before the server was up
				err := rival.Mutex("other").TryDo(t.Context(), nothing)
				testenv.Is(t, err, dlock.ErrUnavailable)
				return strings.Contains(err.Error(), "read-only")
			})
			heal(promote)

			patient.Lease(t)
			testenv.OK(t, lease.Unlock())
			locktest.WantAfter(t, first.Lease(t), lease)
		})
	}
}
