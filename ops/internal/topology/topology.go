// Package topology draws services, the calls between them, and the locks that they hold or wait for.
package topology

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/ops/internal/prom"
)

// A Source says where a graph comes from, and how much of it to keep.
type Source struct {
	Prometheus *prom.Client // or nil
	GroupBy    string       // a label; empty for the first of the usual ones
	Window     time.Duration
	MaxEdges   int
	Slow       time.Duration // the p95 from which a call is marked
	Failing    float64       // likewise the percentage of errors

	Store    driver.Inspector // or nil
	Prefix   string
	MaxLocks int
}

// A Graph is one reading of a Source.
type Graph struct {
	At       time.Time `json:"at"`
	GroupBy  string    `json:"group_by,omitempty"`
	Services []Service `json:"services"`
	Calls    []Call    `json:"calls"` // busiest first
	Locks    []Lock    `json:"locks"` // most waited for first
	Omitted  Omitted   `json:"omitted"`
	Notes    []string  `json:"notes"`
}

// Omitted counts what the graph was cut by.
type Omitted struct {
	Services int `json:"services"`
	Calls    int `json:"calls"`
	Locks    int `json:"locks"`
}

// A Service that runs in two groups is two services of one name.
type Service struct {
	Name  string `json:"name"`
	Group string `json:"group,omitempty"`
}

func (s Service) compare(other Service) int {
	return cmp.Or(cmp.Compare(s.Group, other.Group), cmp.Compare(s.Name, other.Name))
}

// Read returns the graph as it is now.
func (s Source) Read(ctx context.Context) (*Graph, error) {
	g := &Graph{At: time.Now().UTC().Truncate(time.Second), Calls: []Call{}, Locks: []Lock{}, Notes: []string{}}
	if s.Prometheus != nil {
		if err := s.readCalls(ctx, g); err != nil {
			return nil, err
		}
	}
	if s.Store != nil {
		if err := s.readLocks(ctx, g); err != nil {
			return nil, fmt.Errorf("reading the locks: %w", err)
		}
	}
	g.cut(s.MaxEdges, s.MaxLocks)
	return g, nil
}

// cut keeps the busiest calls, but never drops a marked one for them.
func (g *Graph) cut(maxEdges, maxLocks int) {
	services, calls, locks := len(g.services()), len(g.Calls), len(g.Locks)
	marked := len(slices.DeleteFunc(slices.Clone(g.Calls), func(c Call) bool { return !c.IsMarked() }))
	room, kept := map[bool]int{true: maxEdges, false: maxEdges - marked}, []Call{}
	for _, c := range g.Calls {
		if room[c.IsMarked()] > 0 {
			kept = append(kept, c)
		}
		room[c.IsMarked()]--
	}
	g.Calls, g.Locks = kept, g.Locks[:min(locks, maxLocks)]
	g.Services = g.services()
	g.Omitted = Omitted{services - len(g.Services), calls - len(g.Calls), locks - len(g.Locks)}
	if g.Omitted.Calls > 0 {
		g.Notes = append(g.Notes, fmt.Sprintf("Cut to the busiest %d of %d edges, and so to %d of %d services. Of %d slow or failing edges, %d are kept.",
			len(kept), calls, len(g.Services), services, marked, min(marked, maxEdges)))
	}
	if g.Omitted.Locks > 0 {
		g.Notes = append(g.Notes, fmt.Sprintf("Cut to the %d most waited for of %d locks.", maxLocks, locks))
	}
}

func (g *Graph) services() []Service {
	all := []Service{}
	for _, c := range g.Calls {
		all = append(all, c.Client, c.Server)
	}
	for _, lock := range g.Locks {
		for _, p := range slices.Concat(lock.Holders, lock.Waiters) {
			all = append(all, p.Service)
		}
	}
	slices.SortFunc(all, Service.compare)
	return slices.Compact(all)
}
