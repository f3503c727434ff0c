package dlock

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"strings"
)

// victims returns the error for each call that must fail to break d, by the ID
// of its Nesting. It replays the waits in order of arrival, and turns away each
// one that closes a cycle. That rests only on what the store has, so every
// client agrees, and a call that joins a deadlock later does not change the answer.
func (d deadlock) victims() map[string]error {
	slices.SortFunc(d, func(a, b link) int {
		return cmp.Or(a.waiter.Since.Compare(b.waiter.Since), strings.Compare(a.waiter.ID, b.waiter.ID))
	})
	victims := make(map[string]error)
	for open := 0; ; {
		closer, closed := d.firstClosing(open)
		if closed == nil {
			return victims
		}
		victim := d[closer]
		victims[victim.waiter.Nesting.ID] = cycleError(closed.cycleFrom(victim))
		open = slices.IndexFunc(d, func(l link) bool { return l.waiter == victim.waiter })
		d = slices.DeleteFunc(d, func(l link) bool { return l.waiter == victim.waiter })
	}
}

// firstClosing returns the first link that makes a deadlock with those before it, if
// one does. The first open links are known to make none. Its steps double, since
// that link may be the next or the last of thousands.
func (d deadlock) firstClosing(open int) (index int, closed deadlock) {
	deadlocksUpTo := func(i int) []deadlock { return deadlocksOf(slices.Clone(d[:i+1])) }
	reach := 1
	for open+reach < len(d) && deadlocksUpTo(open+reach-1) == nil {
		reach *= 2
	}
	index = open + sort.Search(min(reach, len(d)-open), func(i int) bool { return deadlocksUpTo(open+i) != nil })
	if index == len(d) {
		return index, nil
	}
	return index, deadlocksUpTo(index)[0]
}

// cycleFrom returns a shortest cycle that starts with first.
func (d deadlock) cycleFrom(first link) []link {
	into := make(map[*LockInfo][]link)
	for _, l := range d {
		into[l.wanted] = append(into[l.wanted], l)
	}
	onward := map[*LockInfo]link{first.held: first} // from each key, towards first
	for frontier := []*LockInfo{first.held}; len(frontier) > 0; frontier = frontier[1:] {
		for _, l := range into[frontier[0]] {
			if _, found := onward[l.held]; !found {
				onward[l.held], frontier = l, append(frontier, l.held)
			}
		}
	}
	cycle := []link{first}
	for key := first.wanted; key != first.held; key = onward[key].wanted {
		cycle = append(cycle, onward[key])
	}
	return cycle
}

// maxNamedLinks keeps the message about a long cycle readable.
const maxNamedLinks = 10

// cycleError names a cycle to the call that is its first link.
func cycleError(cycle []link) error {
	parts := []string{fmt.Sprintf("this call holds %.100q and waits for %.100q", cycle[0].held.Key, cycle[0].wanted.Key)}
	for _, l := range cycle[1:min(len(cycle), maxNamedLinks)] {
		parts = append(parts, fmt.Sprintf("%.100q holds %.100q and waits for %.100q", l.holder.Identity, l.held.Key, l.wanted.Key))
	}
	if rest := len(cycle) - maxNamedLinks; rest > 0 {
		parts = append(parts, fmt.Sprintf("and %d more", rest))
	}
	return fmt.Errorf("%w: %s; take these keys in one order, or with Multi", ErrCycle, strings.Join(parts, "; "))
}
