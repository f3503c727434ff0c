package monitor

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/internal/lockview"
	"github.com/go-dlock/dlock/internal/webapi"
)

// The bounds of a graph that a person can read.
const (
	maxGraphLocks = 30
	maxCallers    = 6 // on each side of a lock, and as many again that are deadlocked
)

// A Graph leads from waiters to locks, and from locks to holders.
type Graph struct {
	At      webapi.Time `json:"at"`
	Nodes   []*Node     `json:"nodes"`
	Edges   []*Edge     `json:"edges"`
	Omitted int         `json:"omitted"` // contended locks

	// Earlier has the deadlocks that other snapshots have found in the last minute, oldest first.
	Earlier []Graph `json:"earlier,omitempty"`
}

// A Node is a lock, or those calls of one process that have the same role on one lock. A call that holds
// one lock and waits for another has a node to itself, so only those form cycles.
type Node struct {
	ID         string        `json:"id"`
	Lock       *lockview.Key `json:"lock,omitempty"`
	Identity   string        `json:"identity,omitempty"`
	Foreign    bool          `json:"foreign,omitempty"`
	Others     bool          `json:"others,omitempty"` // it stands for all who did not fit
	Deadlocked bool          `json:"deadlocked"`
}

// An Edge is some calls' claims on a lock.
type Edge struct {
	From       string `json:"from"`
	To         string `json:"to"`
	Calls      int    `json:"calls"`
	Age        *int64 `json:"age_ms"` // of the first
	Deadlocked bool   `json:"deadlocked"`
}

// Graph has the locks with waiters: the deadlocked ones first, and then the busiest.
func (s *Snapshot) Graph() Graph {
	graph := s.graph()
	graph.Earlier = s.earlier
	return graph
}

// A deadlock lasts about two seconds, which is too short to read it in. So the latest are kept.
const (
	keepDeadlocksFor = time.Minute
	maxKeptDeadlocks = 10
)

// withOwnDeadlocks returns the earlier deadlocks for the next snapshot.
func (s *Snapshot) withOwnDeadlocks() []Graph {
	if s.totals.Deadlocked == 0 {
		return s.earlier
	}
	own := s.draw(slices.DeleteFunc(chooseLocks(s.contended()), func(e *entry) bool { return !e.deadlocked }))
	kept := slices.DeleteFunc(slices.Clone(s.earlier), func(g Graph) bool {
		return slices.EqualFunc(g.Edges, own.Edges, func(a, b *Edge) bool { return a.From == b.From || a.To == b.To }) // calls differ, and locks do not
	})
	return append(kept[max(0, len(kept)+1-maxKeptDeadlocks):], own)
}

func (s *Snapshot) draw(shown []*entry) Graph {
	d := drawing{
		Graph: Graph{At: s.totals.At, Nodes: []*Node{}, Edges: []*Edge{}, Omitted: s.totals.Contended - len(shown)},
		calls: nestedCalls(shown), nodes: make(map[string]*Node), edges: make(map[[2]string]*Edge),
	}
	for _, e := range shown {
		d.addLock(e)
	}
	return d.Graph
}

// chooseLocks returns the locks to draw. It takes all of a deadlock's locks or none,
// since a part of one would show no cycle.
func chooseLocks(contended []*entry) (shown []*entry) {
	deadlocked := slices.DeleteFunc(slices.Clone(contended), func(e *entry) bool { return !e.deadlocked })
	deadlocks := nestedCalls(deadlocked)
	for _, e := range deadlocked {
		for _, c := range slices.Concat(e.Holders, e.Waiters) {
			if c.Deadlocked {
				deadlocks.union(c.ID, lockID(e))
			}
		}
	}
	members := make(map[string][]*entry)
	for _, e := range deadlocked {
		members[deadlocks.root(lockID(e))] = append(members[deadlocks.root(lockID(e))], e)
	}
	for _, e := range deadlocked {
		if deadlock := members[deadlocks.root(lockID(e))]; deadlock[0] == e && (shown == nil || len(shown)+len(deadlock) <= maxGraphLocks) {
			shown = append(shown, deadlock[:min(len(deadlock), maxGraphLocks)]...)
		}
	}
	for _, e := range contended {
		if !e.deadlocked && len(shown) < maxGraphLocks {
			shown = append(shown, e)
		}
	}
	return shown
}

func lockID(e *entry) string { return fmt.Sprintf("lock %q", e.key) }

// nestedCalls groups the claims of each call that holds one of locks and waits for
// another. Goroutines that wait under one lease count as one call.
func nestedCalls(locks []*entry) unionFind {
	holders := make(map[driver.Hold]string)
	for _, e := range locks {
		for _, holder := range e.Holders {
			holders[driver.Hold{Key: e.key, Token: holder.Token}] = holder.ID
		}
	}
	calls := make(unionFind)
	for _, e := range locks {
		for _, waiter := range e.Waiters {
			for _, hold := range waiter.ExactHolds {
				if id := holders[hold]; id != "" {
					calls.union(id, waiter.ID)
				}
			}
		}
	}
	return calls
}

// A unionFind holds disjoint sets of ids. Each id maps to its parent, and a root to itself.
type unionFind map[string]string

// root returns "" for an id that is in no set.
func (u unionFind) root(id string) string {
	for u[id] != id && u[id] != "" {
		u[id], id = u[u[id]], u[u[id]]
	}
	return u[id]
}

func (u unionFind) union(a, b string) {
	a, b = cmp.Or(u.root(a), a), cmp.Or(u.root(b), b)
	u[a], u[b] = a, a
}

type drawing struct {
	Graph
	calls unionFind
	nodes map[string]*Node
	edges map[[2]string]*Edge
}

func (d *drawing) addLock(e *entry) {
	lock := d.node(Node{ID: lockID(e), Lock: &e.Key, Deadlocked: e.deadlocked})
	d.addSide(lock, "holder", e.Holders)
	d.addSide(lock, "waiter", e.Waiters)
}

// addSide draws the holders or the waiters of lock.
func (d *drawing) addSide(lock *Node, role string, claims []lockview.Claim) {
	drawn := map[bool]map[string]bool{false: {}, true: {}} // by whether they are deadlocked
	for _, c := range claims {
		caller := Node{ID: cmp.Or(d.calls.root(c.ID), fmt.Sprintf("%s %q of %s", role, c.Identity, lock.ID)), Identity: c.Identity, Foreign: c.Foreign}
		if same := drawn[c.Deadlocked]; same[caller.ID] || len(same) < maxCallers {
			same[caller.ID] = true
		} else {
			caller = Node{ID: fmt.Sprintf("other %ss of %s", role, lock.ID), Others: true}
		}
		node := d.node(caller)
		node.Deadlocked = node.Deadlocked || c.Deadlocked
		if role == "waiter" {
			d.connect(node, lock, c)
		} else {
			d.connect(lock, node, c)
		}
	}
}

func (d *drawing) node(n Node) *Node {
	if d.nodes[n.ID] == nil {
		d.nodes[n.ID] = &n
		d.Nodes = append(d.Nodes, &n)
	}
	return d.nodes[n.ID]
}

func (d *drawing) connect(from, to *Node, c lockview.Claim) {
	ends := [2]string{from.ID, to.ID}
	if d.edges[ends] == nil {
		d.edges[ends] = &Edge{From: from.ID, To: to.ID, Age: c.Age}
		d.Edges = append(d.Edges, d.edges[ends])
	}
	edge := d.edges[ends]
	edge.Calls, edge.Deadlocked = edge.Calls+1, edge.Deadlocked || c.Deadlocked
}
