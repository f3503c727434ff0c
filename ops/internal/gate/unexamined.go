package gate

import (
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-dlock/dlock/internal/display"
)

// Trivy reports successes for whatever it reads, even if none of its rules applies. These lists say
// what the rules of Trivy 0.70 apply to, besides containers. A finding proves it for anything else.
var (
	//go:embed examined.txt
	examinedTypeNames string
	examinedTypes     = strings.Fields(examinedTypeNames)
	examinedKinds     = []string{"ClusterRole", "ClusterRoleBinding", "ConfigMap", "LimitRange", "ResourceQuota", "Role", "RoleBinding", "Service"}
)

// An Unexamined is a kind of object, or a type of resource, that no rule looked into.
type Unexamined struct {
	Kind  string `json:"kind"`
	Count int    `json:"count"`
	Place        // of one of them
}

// skip records that no rule is known to apply to a subject.
func (g *Gate) skip(kind string, about subject) { g.skipped[kind] = append(g.skipped[kind], about) }

// listUnexamined is the last step, since it goes by the findings.
func (g *Gate) listUnexamined() (problems error) {
	found := make(map[string]bool)
	for _, f := range g.Evidence.Findings {
		found[f.Resource] = true
	}
	for _, kind := range slices.Sorted(maps.Keys(g.skipped)) {
		subjects := slices.DeleteFunc(g.skipped[kind], func(s subject) bool { return found[s.name] })
		if len(subjects) == 0 {
			continue
		}
		u := Unexamined{kind, len(subjects), subjects[0].place()}
		g.Evidence.Unexamined = append(g.Evidence.Unexamined, u)
		if g.FailUnexamined && g.excludes(kind) {
			g.Evidence.Excluded = append(g.Evidence.Excluded, kind)
		} else if g.FailUnexamined {
			problems = errors.Join(problems, fmt.Errorf("%s; if it is checked in another way, --exclude %s", u.summary(), kind))
		}
	}
	return problems
}

func (u Unexamined) summary() string {
	return fmt.Sprintf("no rule examined %s of %s", display.Count(u.Count, "use"), u.Kind)
}
