package gate

import (
	"context"
	"crypto/md5"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const stagedPlan = "plan.json"

// A Plan is what the evidence says of one.
type Plan struct {
	Directory string         `json:"directory"`
	SHA256    string         `json:"sha256"`
	Changes   map[string]int `json:"changes"` // resources by action
}

type plan struct {
	file     string
	subjects map[string]subject // by Trivy's name for them
}

// A subject is what a finding is about.
type subject struct {
	name         string
	declarations []span // its own, and then those of the module calls that lead to it
}

type planJSON struct {
	Resources []resourceChange    `json:"resource_changes"`
	Outputs   map[string]struct{} `json:"output_changes"`
}

type resourceChange struct {
	Module           string `json:"module_address"`
	Mode, Type, Name string
	Change           struct {
		Actions []string
		After   json.RawMessage
		Unknown json.RawMessage `json:"after_unknown"`
	}
}

// Workspace returns the name of the selected Terraform workspace.
func (g *Gate) Workspace(ctx context.Context) (string, error) {
	if g.Terraform == "" {
		return "default", nil
	}
	if _, _, err := g.list(g.Terraform); err != nil {
		return "", err
	}
	answer, err := g.planner(ctx, "workspace", "show")
	return strings.TrimSpace(string(answer)), err
}

// makePlan stages the plan as JSON, which has the values that will be applied.
func (g *Gate) makePlan(ctx context.Context) error {
	files, excluded, err := g.list(g.Terraform)
	if err != nil {
		return err
	}
	about, err := g.identify(g.tool(ctx, g.Planner, "version"))
	if err != nil {
		return err
	}
	g.Progress("planning " + g.Terraform + " with " + g.Planner)
	file := filepath.Join(g.scratch, "plan", "checked.tfplan")
	if err := os.Mkdir(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	if _, err := g.planner(ctx, "init", "-input=false", "-no-color"); err != nil {
		return err
	}
	if _, err := g.planner(ctx, "plan", "-input=false", "-no-color", "-out="+file); err != nil {
		return err
	}
	sum, err := hashFile(file)
	if err != nil {
		return fmt.Errorf("%s wrote no plan: %w", g.Planner, err)
	}
	text, err := g.planner(ctx, "show", "-json", file)
	if err != nil {
		return err
	}
	var shown planJSON
	if err := json.Unmarshal(text, &shown); err != nil {
		return fmt.Errorf("%s show did not print a plan: %w", g.Planner, err)
	}
	if len(shown.Resources)+len(shown.Outputs) == 0 {
		return fmt.Errorf("%s: the plan is empty, with no resource or output to check", g.Terraform)
	}

	config, err := g.readConfiguration(strings.Contains(about, "OpenTofu"))
	if err != nil {
		return err
	}
	g.Evidence.Excluded = append(g.Evidence.Excluded, config.unread(excluded)...)
	g.Evidence.Plan = &Plan{g.Terraform, sum, shown.changes()}
	g.plan = &plan{file, make(map[string]subject)}
	for _, r := range shown.Resources {
		trivyName, about := r.subject(config)
		g.plan.subjects[trivyName] = about
		g.examine(r, about)
	}
	forTrivy, err := withCanary(text)
	return errors.Join(err, g.stage(stagedPlan, forTrivy), os.WriteFile(file+".json", text, 0o600), config.checkAllRead(files))
}

// subjectAt returns the resource that is declared around place, within the call or resource that Trivy names.
func (p *plan) subjectAt(place Place, within string) subject {
	for _, name := range slices.Sorted(maps.Keys(p.subjects)) {
		s := p.subjects[name]
		isWithin := strings.HasPrefix(instanceKey.ReplaceAllString(s.name, "")+".", instanceKey.ReplaceAllString(within, "")+".")
		if isWithin && len(s.declarations) > 0 && s.declarations[0].contains(place) {
			return s
		}
	}
	return subject{within, []span{{place, place.Line, place.Line}}}
}

func (p planJSON) changes() map[string]int {
	changes := make(map[string]int)
	for _, r := range p.Resources {
		changes[strings.Join(r.Change.Actions, ",")]++
	}
	return changes
}

func (r resourceChange) subject(config *configuration) (trivyName string, _ subject) {
	local := r.Type + "." + r.Name
	if r.Mode == "data" {
		local = "data." + local
	}
	trivyName, address := local, local
	if r.Module != "" {
		trivyName, address = fmt.Sprintf("%s_%x", local, md5.Sum([]byte(r.Module))), r.Module+"."+local
	}
	return trivyName, subject{address, config.declarations[instanceKey.ReplaceAllString(address, "")]}
}

var (
	instanceKey    = regexp.MustCompile(`\[(\d+|"(\\.|[^"\\])*")\]`)
	errorHeadline  = regexp.MustCompile(`(?m)^Error: (.*)`)
	errorWithPlace = regexp.MustCompile(`(?m)^Error: (.*)\n+(?:  with .*\n)?  on (.+?) line (\d+)`)
	quotedString   = regexp.MustCompile(`"(\\.|[^"\\])*"`)
	quotedSource   = regexp.MustCompile(`(?m)^ *(\d+:|[│├]).*\n?`)
)

func (g *Gate) planner(ctx context.Context, args ...string) ([]byte, error) {
	answer, problem := output(filepath.Base(g.Planner)+" "+args[0], g.tool(ctx, g.Planner, append([]string{"-chdir=" + g.Terraform}, args...)...))
	if problem == nil {
		return answer, nil
	}
	if found := errorWithPlace.FindStringSubmatch(problem.Detail); found != nil {
		problem.Cause += fmt.Sprintf(": %s:%s: %s", filepath.Join(g.Terraform, found[2]), found[3], found[1])
	} else if found := errorHeadline.FindStringSubmatch(problem.Detail); found != nil {
		problem.Cause += ": " + g.Terraform + ": " + found[1]
	}
	problem.Detail = quotedString.ReplaceAllString(quotedSource.ReplaceAllString(problem.Detail, ""), `"…"`)
	return nil, problem
}
