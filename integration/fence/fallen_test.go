package fence

import (
	"strings"
	"time"

	"github.com/go-dlock/dlock/guard/sqlfence"
	"github.com/go-dlock/dlock/internal/testenv"
)

func fallenTokens(r *rig) {
	advisesReset := func(err error) bool {
		testenv.Is(r, err, sqlfence.ErrStale)
		return strings.Contains(err.Error(), "have fallen") && strings.Contains(err.Error(), "dlock fence reset")
	}
	now := time.Now()
	testenv.OK(r, r.increment(r.lease(now.UnixMicro(), "k")))
	testenv.Equal(r, "a stale lease advises a reset", advisesReset(r.increment(r.lease(now.Add(-time.Hour).UnixMicro(), "k"))), false)
	testenv.OK(r, r.increment(r.lease(now.Add(24*time.Hour).UnixMicro(), "k")))
	testenv.Equal(r, "a new lease advises a reset", advisesReset(r.increment(r.lease(now.UnixMicro(), "k"))), true)

	r.exec("UPDATE dlock_fences SET used_at = 0")
	_, err := r.dialect.Prune(r.Context(), r.db, time.Hour)
	testenv.OK(r, err)
	testenv.OK(r, r.increment(r.lease(now.UnixMicro(), "another key")))

	testenv.OK(r, r.dialect.Reset(r.Context(), r.db))
	testenv.OK(r, r.increment(r.leaseIn("zookeeper", 1000, "k")))
	testenv.Equal(r, "ZooKeeper's first lease advises a reset", advisesReset(r.increment(r.leaseIn("zookeeper", 2, "k"))), true)
}
