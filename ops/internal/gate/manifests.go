package gate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

type manifests struct {
	files    []File
	bundle   File               // every object, for kubectl
	subjects map[string]subject // by staged name
}

var (
	isManifest     = regexp.MustCompile(`(?i)\.(ya?ml|json)$`).MatchString
	deploysNothing = regexp.MustCompile(`(?i)^(\..*|.*\.md|(readme|licen[cs]e|notice|(code)?owners)(\.txt)?)$`).MatchString
	isTerraforms   = regexp.MustCompile(`\.(tf|tofu|tfvars|tfstate)(\.json|\.backup)?$`).MatchString
)

// stageManifests stages each object as a JSON file of its own. Given YAML, Trivy
// passes a List, whatever follows "--- # comment", and values that come by "<<" or as "yes".
func (g *Gate) stageManifests(context.Context) error {
	sources, excluded, problems := g.readManifests()
	g.Evidence.Excluded = append(g.Evidence.Excluded, excluded...)
	m := &manifests{subjects: make(map[string]subject)}
	var bundle []byte
	for _, s := range sources {
		g.record(s)
		m.files = append(m.files, s.File)
		objects, err := objectsIn(s)
		problems = errors.Join(problems, err)
		for _, o := range objects {
			g.Evidence.Objects, bundle = g.Evidence.Objects+1, fmt.Appendf(bundle, "---\n%s\n", o.json)
			forms, isExamined := o.scannable()
			if !isExamined {
				g.skip(strings.TrimSuffix(o.kind+"."+o.group, "."), o.subject)
			}
			for _, form := range forms {
				name := fmt.Sprintf("object-%d.json", len(m.subjects))
				m.subjects[name], problems = o.subject, errors.Join(problems, g.stage(name, withPlainNumbers(form)))
			}
		}
	}
	if len(m.subjects) == 0 && problems == nil {
		return fmt.Errorf("%s is empty: it has no manifest to check", g.Manifests)
	}
	m.bundle = File{filepath.Join(g.scratch, "checked.yaml"), hash(bundle)}
	g.manifests = m
	return errors.Join(problems, os.WriteFile(m.bundle.Path, bundle, 0o600))
}

func (g *Gate) readManifests() (sources []*source, excluded []string, problems error) {
	files, excluded, problems := g.list(g.Manifests)
	for _, name := range files {
		switch {
		case isSameFile(name, g.EvidenceFile), g.Terraform != "" && isTerraforms(name) && isSameFile(filepath.Dir(name), g.Terraform):
		case isManifest(name):
			s, err := readSource(name)
			problems = errors.Join(problems, err)
			if err == nil {
				sources = append(sources, s)
			}
		case !deploysNothing(filepath.Base(name)):
			problems = errors.Join(problems, fmt.Errorf("%s: no scanner read it, since it is not a YAML or JSON file; if it deploys nothing, --exclude it", name))
		}
	}
	return sources, excluded, problems
}

func (g *Gate) manifestsAreUnchanged() bool {
	sources, _, err := g.readManifests()
	sum, _ := hashFile(g.manifests.bundle.Path) // then it differs
	return err == nil && sum == g.manifests.bundle.SHA256 &&
		slices.EqualFunc(sources, g.manifests.files, func(s *source, f File) bool { return s.File == f })
}
