package topology

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/prometheus/common/model"
)

// A Call is the traffic from one service to another.
type Call struct {
	Client     Service  `json:"client"`
	Server     Service  `json:"server"`
	Rate       float64  `json:"rate"`        // a second
	Errors     float64  `json:"error_ratio"` // from 0 to 1
	P95        *float64 `json:"p95_seconds"` // nil without a histogram
	CrossGroup bool     `json:"cross_group"`
	Slow       bool     `json:"slow"`    // its p95 has reached the threshold
	Failing    bool     `json:"failing"` // its errors have
}

// IsMarked reports whether the call is slow or failing.
func (c Call) IsMarked() bool { return c.Slow || c.Failing }

const metric = "traces_service_graph_request"

var usualGroups = []string{"cloud_provider", "cloud", "cloud_region", "region"}

type edge struct{ client, server Service }

func (s Source) readCalls(ctx context.Context, g *Graph) error {
	candidates := usualGroups
	if s.GroupBy != "" {
		candidates = []string{s.GroupBy}
	}
	window := model.Duration(s.Window)
	total := fmt.Sprintf("rate(%s_total[%s])", metric, window)
	samples, err := s.Prometheus.At(ctx, fmt.Sprintf("sum by (%s) (%s) > 0", labelsFor(candidates...), total), g.At)
	switch {
	case err != nil:
		return err
	case len(samples) == 0:
		g.Notes = append(g.Notes, fmt.Sprintf("Prometheus has no calls in %s_total from the last %s.", metric, window))
		return nil
	}
	g.GroupBy = firstInUse(candidates, samples)
	if g.GroupBy == "" {
		g.Notes = append(g.Notes, "Services are not grouped, since no call has the label "+strings.Join(candidates, " or ")+".")
	}

	by, place := labelsFor(cmp.Or(g.GroupBy, candidates[0])), placer(g.GroupBy, samples)
	failed, err := s.Prometheus.At(ctx, fmt.Sprintf(`sum by (%s) (rate(%s_failed_total[%s])) or sum by (%[1]s) (rate(%[2]s_total{failed="true"}[%[3]s]))`, by, metric, window), g.At)
	if err != nil {
		return err
	}
	quantiles, err := s.Prometheus.At(ctx, p95Query(by, window), g.At)
	if err != nil {
		return err
	}
	add := func(a, b float64) float64 { return a + b }
	failures, p95s := byEdge(failed, place, add), byEdge(quantiles, place, math.Max)
	for e, rate := range byEdge(samples, place, add) {
		c := Call{Client: e.client, Server: e.server, Rate: rate, Errors: min(1, failures[e]/rate)}
		c.CrossGroup = e.client.Group != e.server.Group && e.client.Group != "" && e.server.Group != ""
		if p95, known := p95s[e]; known {
			c.P95 = &p95
		}
		g.Calls = append(g.Calls, c)
	}
	slices.SortFunc(g.Calls, func(a, b Call) int {
		return cmp.Or(cmp.Compare(b.Rate, a.Rate), a.Client.compare(b.Client), a.Server.compare(b.Server))
	})
	const roundingError = 1e-9
	for i, c := range g.Calls {
		g.Calls[i].Slow, g.Calls[i].Failing = c.P95 != nil && *c.P95+roundingError >= s.Slow.Seconds(), c.Errors > 0 && 100*c.Errors+roundingError >= s.Failing
	}
	return nil
}

// labelsFor lists each dimension for both ends, as the Collector writes it, and bare, as Tempo may.
func labelsFor(dimensions ...string) string {
	labels := []string{"client", "server"}
	for _, d := range dimensions {
		labels = append(labels, "client_"+d, "server_"+d, d)
	}
	return strings.Join(labels, ", ")
}

func edgeOf(m model.Metric, dimension string) edge {
	label := func(name string) string { return string(m[model.LabelName(name)]) }
	e := edge{Service{label("client"), label("client_" + dimension)}, Service{label("server"), label("server_" + dimension)}}
	if e.client.Group+e.server.Group == "" {
		e.server.Group = label(dimension)
	}
	return e
}

// firstInUse prefers a dimension that divides the services: within one cloud, regions say more.
func firstInUse(dimensions []string, samples model.Vector) (chosen string) {
	for _, dimension := range dimensions {
		groups := map[string]bool{"": true}
		for _, sample := range samples {
			e := edgeOf(sample.Metric, dimension)
			groups[e.client.Group], groups[e.server.Group] = true, true
		}
		if named := len(groups) - 1; named > 1 {
			return dimension
		} else if named == 1 {
			chosen = cmp.Or(chosen, dimension)
		}
	}
	return chosen
}

// placer returns a function that finds a series' edge. An end with no group gets its service's, if that has only one.
func placer(dimension string, samples model.Vector) func(model.Metric) edge {
	groups := make(map[string][]string)
	for _, sample := range samples {
		e := edgeOf(sample.Metric, dimension)
		for _, s := range []Service{e.client, e.server} {
			if s.Group != "" && !slices.Contains(groups[s.Name], s.Group) {
				groups[s.Name] = append(groups[s.Name], s.Group)
			}
		}
	}
	return func(m model.Metric) edge {
		e := edgeOf(m, dimension)
		for _, s := range []*Service{&e.client, &e.server} {
			if only := groups[s.Name]; len(only) == 1 {
				s.Group = only[0]
			}
		}
		return e
	}
}

func byEdge(samples model.Vector, place func(model.Metric) edge, merge func(a, b float64) float64) map[edge]float64 {
	values := make(map[edge]float64)
	for _, sample := range samples {
		if e, value := place(sample.Metric), float64(sample.Value); !math.IsNaN(value) && !math.IsInf(value, 0) {
			values[e] = merge(values[e], value)
		}
	}
	return values
}

// p95Query prefers the client's side, which includes the network. "> 0" drops the NaN of an empty histogram.
func p95Query(by string, window model.Duration) string {
	var choices []string
	for _, histogram := range []string{"client_seconds", "client", "server_seconds", "server"} {
		choices = append(choices, fmt.Sprintf("histogram_quantile(0.95, sum by (le, %s) (rate(%s_%s_bucket[%s]))) > 0", by, metric, histogram, window))
	}
	return strings.Join(choices, " or ")
}
