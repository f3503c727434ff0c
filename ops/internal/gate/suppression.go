package gate

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A Suppression asks a scanner to overlook something.
type Suppression struct {
	Place
	Directive string `json:"directive"`
	Covers    int    `json:"covers"` // findings

	rule string // a pattern of Trivy's rule IDs, or empty if the gate cannot honour it
}

var (
	// It stops short of reasons and conditions, which are free text.
	anyDirective = regexp.MustCompile(`(?:trivy|tfsec):(?:(?:exp|ws):[\w-]+:)*ignore:[\w*-]*|(?:ts|checkov|bridgecrew):skip=[\w.]*|(?:runterrascan|checkov)\.io/skip\w*`)
	// What the gate honours: a comment with a rule, and at most an expiry.
	plainDirective = regexp.MustCompile(`^(?:trivy|tfsec):ignore:([\w*-]+)(?::exp:(\d{4}-\d\d-\d\d))?(?:\s|\*/|$)`)
	inComment      = regexp.MustCompile(`^(([^"']|"[^"]*"|'[^']*')*\s)?(#|//|/\*)[^"']*$`).MatchString
)

// record lists a source as read, with its suppressions.
func (g *Gate) record(s *source) {
	if slices.Contains(g.Evidence.Files, s.File) {
		return // a module that is used twice
	}
	g.Evidence.Files = append(g.Evidence.Files, s.File)
	for i, line := range s.lines {
		for _, at := range anyDirective.FindAllStringIndex(line, -1) {
			found := Suppression{Place: Place{s.Path, i + 1}, Directive: line[at[0]:at[1]]}
			if plain := plainDirective.FindStringSubmatch(line[at[0]:]); plain != nil && inComment(line[:at[0]]) {
				if expiry := plain[2]; expiry == "" || g.Evidence.Started.Format(time.DateOnly) < expiry {
					found.rule = canonicalRule(plain[1])
				}
			}
			g.Evidence.Suppressions = append(g.Evidence.Suppressions, found)
		}
	}
}

var ruleID = regexp.MustCompile(`^(?:AVD-)?([A-Z]+)-?0*(\d+)$`)

// canonicalRule spells AVD-KSV-0017, KSV-0017 and ksv017 alike.
func canonicalRule(id string) string { return ruleID.ReplaceAllString(strings.ToUpper(id), "$1-$2") }

// suppress reports whether a suppression in one of the declarations names the rule.
// Trivy itself sees no comments, so the evidence can show what each one hides.
func (g *Gate) suppress(rule string, declarations []span) (suppressed bool) {
	for i := range g.Evidence.Suppressions {
		s := &g.Evidence.Suppressions[i]
		matches, _ := path.Match(s.rule, canonicalRule(rule)) // plainDirective admits no bad pattern
		if matches && s.rule != "" && slices.ContainsFunc(declarations, func(d span) bool { return d.contains(s.Place) }) {
			s.Covers++
			suppressed = true
		}
	}
	return suppressed
}
