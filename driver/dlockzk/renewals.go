package dlockzk

import (
	"errors"
	"fmt"
	"slices"

	"github.com/go-zookeeper/zk"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/driverkit"
)

// maxRenewals keeps a transaction under the server's limit of 1 MiB, whatever the keys.
const maxRenewals = 256

var errGone = fmt.Errorf("%w: its node has expired or was deleted", driver.ErrLost)

type renewal struct {
	path   string
	report func(driver.Term, error)

	term driver.Term // the result
	err  error
}

// newRenewals gathers a session's renewals into shared transactions. A transaction
// that only checks nodes still goes through the leader and a quorum, so its
// commit earns a term.
func (s *session) newRenewals() *driverkit.Batcher[renewal] {
	return driverkit.NewBatcher(s.life, driverkit.BatchConfig[renewal]{
		MaxSize: maxRenewals, MaxCalls: 1, Send: s.commit, Report: func(r renewal) { r.report(r.term, r.err) },
	})
}

// renew does not block.
func (s *session) renew(path string, report func(driver.Term, error)) {
	s.renewals.Submit(renewal{path: path, report: report})
}

// commit reports each loss as soon as it is known, and returns the other renewals.
func (s *session) commit(batch []renewal) []renewal {
	for len(batch) > 0 {
		term := s.nextTerm()
		lost, err := s.check(batch)
		if lost < 0 {
			for i := range batch {
				batch[i].term, batch[i].err = term, err
			}
			break
		}
		batch[lost].report(driver.Term{}, err) // the whole transaction failed for that one
		batch = slices.Delete(batch, lost, lost+1)
	}
	return batch
}

// check returns the index of the first node that is missing or revoked, or -1.
func (s *session) check(batch []renewal) (lost int, err error) {
	if s.isOver() {
		return -1, fmt.Errorf("%w: the ZooKeeper session has ended", driver.ErrLost)
	}
	if err := s.outage(); err != nil {
		return -1, err
	}
	checks := make([]any, len(batch))
	for i, r := range batch {
		checks[i] = &zk.CheckVersionRequest{Path: r.path, Version: unrevoked}
	}
	results, err := s.conn.Multi(checks...)
	for i, r := range results {
		if errors.Is(r.Error, zk.ErrNoNode) {
			return i, errGone
		} else if errors.Is(r.Error, zk.ErrBadVersion) {
			return i, driver.ErrRevoked
		}
	}
	return -1, unavailable(err)
}

func unavailable(err error) error {
	if err == nil || errors.Is(err, driver.ErrUnavailable) {
		return err
	}
	return fmt.Errorf("%w: %w", driver.ErrUnavailable, err)
}
