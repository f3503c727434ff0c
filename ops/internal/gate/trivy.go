package gate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

type trivyReport struct {
	log     string
	Results []struct {
		Target, Type      string
		MisconfSummary    struct{ Successes, Failures int }
		Misconfigurations []misconfiguration
	}
}

type misconfiguration struct {
	ID, Title, PrimaryURL string
	Severity              Severity
	CauseMetadata         struct {
		Resource  string
		StartLine int
	}
}

// Trivy's other settings can hide findings.
var isHarmlessSetting = regexp.MustCompile(`^TRIVY_(CACHE_DIR|CHECKS_BUNDLE_REPOSITORY|USERNAME|PASSWORD|REGISTRY_TOKEN|CACERT|TIMEOUT)=`).MatchString

func (g *Gate) runTrivy(ctx context.Context) error {
	unread := make(map[string]subject)
	if g.manifests != nil {
		maps.Copy(unread, g.manifests.subjects)
	}
	if g.plan != nil {
		unread[stagedPlan] = subject{name: "the plan"}
	}
	if len(unread) == 0 {
		return nil // and the evidence says why
	}
	if _, err := g.identify(g.tool(ctx, "trivy", "--version")); err != nil {
		return err
	}
	g.Progress("scanning with trivy")
	report, err := g.trivy(ctx, "kubernetes,terraformplan-json", g.staged(""))
	if err != nil {
		return err
	}

	seen := make(map[Finding]bool) // the instances of a resource, and the containers of a pod, share a place
	for _, result := range report.Results {
		isPlan := g.plan != nil && strings.HasPrefix(result.Type, "terraformplan")
		if isPlan {
			result.Target = stagedPlan
		}
		if !isPlan && result.MisconfSummary.Successes+result.MisconfSummary.Failures > 0 {
			delete(unread, result.Target)
		}
		for _, m := range result.Misconfigurations {
			if isPlan && m.CauseMetadata.Resource == canary {
				delete(unread, stagedPlan)
			} else if about := g.subjectOf(result.Target, m.CauseMetadata.Resource); !seen[m.on(about)] {
				seen[m.on(about)] = true
				g.addFinding(m.on(about), about)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(unread)) {
		err = errors.Join(err, &Problem{"trivy did not read " + strings.TrimSpace(unread[name].name+" "+unread[name].place().String()), report.complaints(name)})
	}
	if g.plan != nil && err == nil {
		return g.scanSource(ctx)
	}
	return err
}

// scanSource adds what only the source shows, such as the known part of a list that the
// plan leaves unknown. Trivy takes it from within the plan file, unless OpenTofu has encrypted that.
func (g *Gate) scanSource(ctx context.Context) error {
	report, err := g.trivy(ctx, "terraformplan-snapshot", filepath.Dir(g.plan.file))
	for _, result := range report.Results {
		for _, m := range result.Misconfigurations {
			about := g.plan.subjectAt(Place{filepath.Join(g.Terraform, result.Target), m.CauseMetadata.StartLine}, m.CauseMetadata.Resource)
			g.addNewFinding(m.on(about), about)
		}
	}
	return err
}

func (m misconfiguration) on(about subject) Finding {
	return Finding{Tool: "trivy", Rule: m.ID, Severity: m.Severity, Title: m.Title, Help: m.PrimaryURL, Resource: about.name, Place: about.place()}
}

func (g *Gate) addFinding(f Finding, about subject) {
	f.Suppressed = g.suppress(f.Rule, about.declarations)
	g.Evidence.Findings = append(g.Evidence.Findings, f)
}

// addNewFinding adds a rule once for each place.
func (g *Gate) addNewFinding(f Finding, about subject) {
	if !slices.ContainsFunc(g.Evidence.Findings, func(known Finding) bool { return known.Rule == f.Rule && known.Place == f.Place }) {
		g.addFinding(f, about)
	}
}

func (g *Gate) trivy(ctx context.Context, scanners, dir string) (report trivyReport, err error) {
	cmd := g.tool(ctx, "trivy", "config", "--format=json", "--skip-version-check", "--disable-telemetry", "--misconfig-scanners="+scanners)
	if g.Offline {
		cmd.Args = append(cmd.Args, "--skip-check-update")
	}
	cmd.Args, cmd.Dir = append(cmd.Args, dir), g.scratch // where there is no trivy.yaml or .trivyignore
	cmd.Env = slices.DeleteFunc(cmd.Env, func(setting string) bool { return strings.HasPrefix(setting, "TRIVY_") && !isHarmlessSetting(setting) })
	text, problem := output("trivy", cmd)
	if problem != nil {
		return report, problem
	}
	if err := json.Unmarshal(text, &report); err != nil {
		return report, &Problem{fmt.Sprint("trivy did not print a report: ", err), tail(errorOutput(cmd))}
	}
	report.log = errorOutput(cmd)
	return report, nil
}

// complaints returns the errors that Trivy logged, but for those about other objects and one that a healthy run has.
func (r trivyReport) complaints(staged string) string {
	return tail(strings.Join(slices.DeleteFunc(strings.Split(r.log, "\n"), func(line string) bool {
		isOfAnother := strings.Contains(line, `file_path="object-`) && !strings.Contains(line, staged)
		return !strings.Contains(line, "\tERROR\t") || isOfAnother || strings.Contains(line, "Falling back to embedded checks")
	}), "\n"))
}

func (g *Gate) subjectOf(target, resource string) (about subject) {
	if target == stagedPlan {
		about = g.plan.subjects[resource]
	} else if g.manifests != nil {
		about = g.manifests.subjects[target]
	}
	if about.name == "" {
		about.name = resource
	}
	return about
}

func (s subject) place() Place {
	if len(s.declarations) == 0 {
		return Place{}
	}
	return s.declarations[0].Place
}
