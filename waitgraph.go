package dlock

import (
	"slices"

	"github.com/go-dlock/dlock/driver"
)

// Deadlocked returns the IDs of the holders and waiters in locks that wait for
// each other in a cycle. It is for display: locks that were read at different
// moments can show a cycle that never was.
func Deadlocked(locks []LockInfo) map[string]bool {
	ids := make(map[string]bool)
	for _, d := range deadlocksOf(linksIn(locks)) {
		for _, l := range d {
			ids[l.holder.ID], ids[l.waiter.ID] = true, true
		}
	}
	return ids
}

// A link is one call that holds a key and waits for another. Keys are the nodes
// of the graph and links its edges: a queue moves only when its head does, so
// whoever is behind the head waits for the same holders.
type link struct {
	held, wanted   *LockInfo
	holder, waiter *ClaimInfo
}

// A deadlock is a set of links that all wait for each other, and that nothing
// outside them can free. It has one cycle, or several that share keys.
type deadlock []link

// deadlocksOf overwrites links.
func deadlocksOf(links []link) (deadlocks []deadlock) {
	for {
		component, before := componentsOf(links), len(links)
		links = slices.DeleteFunc(links, func(l link) bool { return component[l.held] != component[l.wanted] })
		links = withoutOpenSemaphores(links)
		if len(links) < before {
			continue
		}
		byComponent := make(map[*LockInfo]deadlock)
		for _, l := range links {
			byComponent[component[l.held]] = append(byComponent[component[l.held]], l)
		}
		for _, d := range byComponent {
			deadlocks = append(deadlocks, d)
		}
		return deadlocks
	}
}

func linksIn(locks []LockInfo) (links []link) {
	holders := make(map[driver.Hold]link)
	for i := range locks {
		for j, h := range locks[i].Holders {
			if !h.Revoked { // that one will be gone within its TTL
				holders[driver.Hold{Key: locks[i].Key, Token: h.Token}] = link{held: &locks[i], holder: &locks[i].Holders[j]}
			}
		}
	}
	for i := range locks {
		waiters := blockedWaiters(&locks[i])
		for j, w := range waiters {
			for _, hold := range holdsOf(w) {
				if l, found := holders[hold]; found {
					l.wanted, l.waiter = &locks[i], &waiters[j]
					links = append(links, l)
				}
			}
		}
	}
	return links
}

func holdsOf(waiter ClaimInfo) []driver.Hold {
	if waiter.Nesting == nil {
		return nil
	}
	return waiter.Nesting.Holds
}

// blockedWaiters leaves out the readers that are about to join other readers.
func blockedWaiters(lock *LockInfo) []ClaimInfo {
	waiters := lock.Waiters
	for len(waiters) > 0 && len(lock.Holders) > 0 && waiters[0].Mode == driver.Shared && lock.Holders[0].Mode == driver.Shared {
		waiters = waiters[1:]
	}
	return waiters
}

// withoutOpenSemaphores drops the links from each semaphore that has a permit
// outside links, since any one permit lets its queue move.
func withoutOpenSemaphores(links []link) []link {
	counted, stuck := make(map[*ClaimInfo]bool), make(map[*LockInfo]int)
	for _, l := range links {
		if !counted[l.holder] {
			counted[l.holder] = true
			stuck[l.held]++
		}
	}
	return slices.DeleteFunc(links, func(l link) bool { return stuck[l.held] < l.holder.Limit })
}

// componentsOf maps each key to the root of its strongly connected component,
// by Kosaraju's two searches.
func componentsOf(links []link) map[*LockInfo]*LockInfo {
	next, previous := make(map[*LockInfo][]*LockInfo), make(map[*LockInfo][]*LockInfo)
	for _, l := range links {
		next[l.held] = append(next[l.held], l.wanted)
		previous[l.wanted] = append(previous[l.wanted], l.held)
	}
	var finished []*LockInfo
	visited := make(map[*LockInfo]bool)
	for _, l := range links {
		search(l.held, next, visited, func(key *LockInfo) { finished = append(finished, key) })
	}
	clear(visited)
	roots := make(map[*LockInfo]*LockInfo)
	for _, root := range slices.Backward(finished) {
		search(root, previous, visited, func(key *LockInfo) { roots[key] = root })
	}
	return roots
}

// search goes depth first, and finishes each key after those that it leads to.
func search(key *LockInfo, edges map[*LockInfo][]*LockInfo, visited map[*LockInfo]bool, finish func(*LockInfo)) {
	if visited[key] {
		return
	}
	visited[key] = true
	for _, neighbour := range edges[key] {
		search(neighbour, edges, visited, finish)
	}
	finish(key)
}
