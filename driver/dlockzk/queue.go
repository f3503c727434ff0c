package dlockzk

import (
	"cmp"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/go-dlock/dlock/driver"
)

// A queue is the children of a lock's node, in order. It is nil if there is no
// such node. Claims share it, so none may change it.
type queue []entry

// An entry is a child of a lock's node. One that we cannot read counts as
// exclusive, and as first unless its name ends in a sequence number.
type entry struct {
	name     string
	id       string // empty if we cannot read it
	sequence int
	shared   bool
	limit    int
}

func parseEntry(name string) entry {
	const digits = 10
	e := entry{name: name, sequence: -1}
	if n, err := strconv.Atoi(name[max(0, len(name)-digits):]); err == nil && len(name) >= digits {
		e.sequence = n
	}
	if fields := strings.Split(name, "-"); len(fields) == 5 && fields[0] == formatVersion {
		e.id, e.shared = fields[1], fields[2] == modeLetters[driver.Shared]
		e.limit, _ = strconv.Atoi(fields[3]) // 0 is the safe reading
	}
	return e
}

func (e entry) mode() driver.Mode {
	switch {
	case e.shared:
		return driver.Shared
	case e.limit > 0:
		return driver.Counted
	default:
		return driver.Exclusive
	}
}

func parseQueue(names []string) queue {
	q := make(queue, len(names))
	for i, name := range names {
		q[i] = parseEntry(name)
	}
	slices.SortFunc(q, compareEntries)
	return q
}

func compareEntries(a, b entry) int {
	return cmp.Or(cmp.Compare(a.sequence, b.sequence), strings.Compare(a.name, b.name))
}

// before returns the entries ahead of own, and whether own is in q.
func (q queue) before(own entry) (ahead queue, present bool) {
	i, present := slices.BinarySearchFunc(q, own, compareEntries)
	return q[:i], present
}

// holders returns the entries that nothing blocks, which all come first.
func (q queue) holders() queue {
	return q[:sort.Search(len(q), func(i int) bool { return q[:i].blockers(q[i]) != nil })]
}

// refusal returns why a claim for req could not join the end of q, if it could not.
func (q queue) refusal(req *driver.Request) error {
	switch {
	case len(q) > 0 && q[0].limit != req.Limit:
		return driver.Conflict(q[0].limit)
	case q.blockers(entry{shared: req.Mode == driver.Shared, limit: req.Limit}) == nil:
	case !req.Wait:
		return driver.ErrBusy
	case req.MaxWaiters > 0 && len(q)-len(q.holders()) >= req.MaxWaiters:
		return driver.ErrTooManyWaiters
	}
	return nil
}

// blockers returns entries of which at least one must go before a claim behind
// q can hold, or none if it does.
func (q queue) blockers(own entry) queue {
	for i, e := range slices.Backward(q) {
		shares := (own.shared && e.shared) || (own.limit > 0 && e.limit == own.limit)
		if !shares {
			return q[i : i+1]
		}
		if len(q)-i == own.limit {
			return q[i:]
		}
	}
	return nil
}
