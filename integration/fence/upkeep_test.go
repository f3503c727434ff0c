package fence

import (
	"strconv"
	"time"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/guard/sqlfence"
	"github.com/go-dlock/dlock/internal/testenv"
)

func otherDomain(r *rig) {
	testenv.OK(r, r.increment(r.lease(1000, "k")))
	for _, moved := range []*dlock.Lease{r.leaseIn("zookeeper", 5, "k"), r.leaseIn("zookeeper", 5000, "k"), r.leaseIn("zookeeper", 5, "new")} {
		err := r.increment(moved)
		testenv.Is(r, err, sqlfence.ErrDomain)
		testenv.IsNot(r, err, dlock.ErrLost)
		testenv.Contains(r, err.Error(), "dlock fence reset")
	}
	testenv.OK(r, r.increment(r.lease(1000, "k")))
	r.age()
	r.prune(1)
	testenv.OK(r, r.increment(r.lease(1000, "k")))

	testenv.OK(r, r.dialect.Reset(r.Context(), r.db))
	testenv.OK(r, r.increment(r.leaseIn("zookeeper", 5, "k")))
	testenv.Is(r, r.increment(r.lease(2000, "k")), sqlfence.ErrDomain)
}

func (r *rig) age() { r.exec("UPDATE dlock_fences SET used_at = used_at - 7200") }

func (r *rig) prune(want int64) {
	r.Helper()
	deleted, err := r.dialect.Prune(r.Context(), r.db, time.Hour)
	testenv.OK(r, err)
	testenv.Equal(r, "rows deleted", deleted, want)
}

func pruning(r *rig) {
	var many []string
	for i := range 600 {
		many = append(many, strconv.Itoa(i))
	}
	testenv.OK(r, r.increment(r.lease(50, many...)))
	longHeld := r.lease(10, "in use")
	testenv.OK(r, r.increment(longHeld))
	r.prune(0)
	r.age()
	testenv.OK(r, r.increment(longHeld))
	r.prune(600)
	testenv.Equal(r, "rows", r.number("SELECT count(*) FROM dlock_fences"), 1)

	testenv.Is(r, r.increment(r.lease(49, "7")), sqlfence.ErrStale)
	testenv.OK(r, r.increment(r.lease(50, "7")))
	testenv.OK(r, r.increment(longHeld))
	testenv.OK(r, r.dialect.Install(r.Context(), r.db))
	testenv.Is(r, r.increment(r.lease(49, "8")), sqlfence.ErrStale)

	_, err := r.dialect.Prune(r.Context(), r.db, 24)
	testenv.Is(r, err, dlock.ErrInvalid)
}

// A holder is paused once its transaction has a snapshot, and meanwhile overtaken and pruned.
func pruningUnderATransaction(r *rig) {
	testenv.OK(r, r.increment(r.lease(1, "other")))
	tx, err := r.db.BeginTx(r.Context(), nil)
	testenv.OK(r, err)
	overtake := func() {
		testenv.OK(r, r.increment(r.lease(9, "k")))
		r.age()
		r.prune(2)
	}
	if r.dialect == sqlfence.SQLite { // where the transaction would keep all others out
		testenv.OK(r, tx.Rollback())
		overtake()
		testenv.Is(r, r.increment(r.lease(8, "k")), sqlfence.ErrStale)
		return
	}
	testenv.OK(r, tx.QueryRowContext(r.Context(), "SELECT n FROM counter").Scan(new(int)))
	overtake()
	testenv.Is(r, r.dialect.Check(r.Context(), tx, r.lease(8, "k")), sqlfence.ErrStale)
}
