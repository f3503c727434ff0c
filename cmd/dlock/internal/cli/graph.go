package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/internal/display"
	"github.com/go-dlock/dlock/internal/lockview"
)

const graphHelp = `Print who waits for whom, as a Mermaid flowchart.

It shows the locks that have waiters, or those whose keys start with PREFIX.
Arrows lead from a waiter to its lock, and from a lock to its holders. A box is
one process, whose calls need not depend on each other: only thick arrows are a
deadlock. Redlock knows no waiters, so it has no graph.`

const graphExamples = `  export DLOCK_BACKEND=redis://localhost:6379
  dlock graph > waits.mmd
  dlock graph --json stock: | jq '.edges[] | select(.deadlocked)'`

func newGraph() *cobra.Command {
	var c storeCommand
	cmd := &cobra.Command{Use: "graph [flags] [PREFIX]", Short: "Print who waits for whom, as Mermaid", Long: graphHelp, Example: graphExamples, Args: optionalPrefix}
	return c.command(cmd, func(ctx context.Context, prefix string) error {
		if !c.client.ListsWaiters() {
			return exit{exitFailure, errors.New("there is no graph, since " + noWaiterList + "; 'dlock ls' shows the holders")}
		}
		page, err := c.client.List(ctx, dlock.Query{Prefix: prefix})
		if err != nil {
			return err
		}
		g := newWaitGraph(lockview.NewPage(page).Locks)
		if c.json {
			return printJSON(g)
		}
		return printText(g.mermaid())
	})
}

type waitGraph struct {
	Edges []*edge `json:"edges"`
}

// An edge stands for the claims that one process has on one lock, in one role.
type edge struct {
	lockview.Key
	Identity   string   `json:"identity"`
	Foreign    bool     `json:"foreign"`
	Role       string   `json:"role"`
	Deadlocked bool     `json:"deadlocked"`
	Claims     []string `json:"claims"`
	Age        *int64   `json:"age_ms"` // of the first
}

func newWaitGraph(locks []lockview.Lock) waitGraph {
	g := waitGraph{Edges: []*edge{}}
	for _, lock := range locks {
		if len(lock.Waiters) > 0 {
			g.Edges = slices.Concat(g.Edges, edgesOf(lock.Key, "holder", lock.Holders), edgesOf(lock.Key, "waiter", lock.Waiters))
		}
	}
	return g
}

func edgesOf(key lockview.Key, role string, claims []lockview.Claim) (edges []*edge) {
	type edgeKey struct {
		identity   string
		deadlocked bool
	}
	byKey := make(map[edgeKey]*edge)
	for _, c := range claims {
		k := edgeKey{identityOf(c), c.Deadlocked}
		if byKey[k] == nil {
			byKey[k] = &edge{Key: key, Identity: c.Identity, Foreign: c.Foreign, Role: role, Deadlocked: c.Deadlocked, Age: c.Age}
			edges = append(edges, byKey[k])
		}
		byKey[k].Claims = append(byKey[k].Claims, c.ID)
	}
	return edges
}

func (g waitGraph) mermaid() string {
	var nodes, arrows strings.Builder
	ids := make(map[string]string)
	node := func(shape, name string) string {
		declaration := fmt.Sprintf(shape, display.Mermaid(name))
		if ids[declaration] == "" {
			ids[declaration] = fmt.Sprint("n", len(ids)+1)
			fmt.Fprintf(&nodes, "  %s%s\n", ids[declaration], declaration)
		}
		return ids[declaration]
	}
	for _, e := range g.Edges {
		from, to := node(`(["%s"])`, display.Word(e.Text)), node(`["%s"]`, identityOf(lockview.Claim{Identity: e.Identity, Foreign: e.Foreign}))
		arrow, label := "-->", "held"
		if e.Role == "waiter" {
			from, to, label = to, from, "waits"
		}
		if e.Age != nil {
			label += " " + span(e.Age)
		}
		if len(e.Claims) > 1 {
			label += ", " + display.Count(len(e.Claims), "call")
		}
		if e.Deadlocked {
			arrow, label = "==>", label+", deadlocked"
		}
		fmt.Fprintf(&arrows, "  %s %s|\"%s\"| %s\n", from, arrow, label, to)
	}
	if len(g.Edges) == 0 {
		nodes.WriteString("  n1[\"Nobody waits\"]\n")
	}
	return "flowchart LR\n" + nodes.String() + arrows.String()
}
