package gate

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

// Trivy has no rule against this.
var allowsEverything = Finding{Tool: "dlockops", Rule: "DLOCKOPS-0001", Severity: High, Title: "IAM policy allows every action on every resource"}

// grantsPermissions leaves out the policies of keys and buckets, where "*" means the resource itself.
var grantsPermissions = regexp.MustCompile(`^aws_(iam_(policy|role|(role|user|group)_policy)|iam_\w*policy_attachments?(_exclusive)?|ssoadmin_(permission_set_inline_policy|managed_policy_attachment))$`).MatchString

// A grant is the values of such a resource.
type grant struct {
	Policy  string                     `json:"policy"`
	Inline  oneOrMany[json.RawMessage] `json:"inline_policy"` // a role's blocks, or a permission set's document
	ARN     string                     `json:"policy_arn"`
	ARNs    []string                   `json:"policy_arns"`
	Managed string                     `json:"managed_policy_arn"`
	OfRole  []string                   `json:"managed_policy_arns"`
}

// oneOrMany is a list that may be written as its only item.
type oneOrMany[T any] []T

func (list *oneOrMany[T]) UnmarshalJSON(text []byte) error {
	if text[0] != '[' {
		text = slices.Concat([]byte("["), text, []byte("]"))
	}
	return json.Unmarshal(text, (*[]T)(list))
}

func (g grant) allowsEverything() bool {
	isAdministrator := func(arn string) bool { return strings.HasSuffix(arn, ":iam::aws:policy/AdministratorAccess") }
	return documentAllowsEverything(g.Policy) ||
		slices.ContainsFunc(slices.Concat(g.ARNs, g.OfRole, []string{g.ARN, g.Managed}), isAdministrator) ||
		slices.ContainsFunc(g.Inline, func(text json.RawMessage) bool {
			var inline grant
			if json.Unmarshal(text, &inline) != nil {
				_ = json.Unmarshal(text, &inline.Policy)
			}
			return documentAllowsEverything(inline.Policy)
		})
}

type statement struct {
	Effect           string
	Action, Resource oneOrMany[string]
}

func documentAllowsEverything(text string) bool {
	var document struct{ Statement oneOrMany[statement] }
	_ = json.Unmarshal([]byte(text), &document) // AWS refuses any other text
	return slices.ContainsFunc(document.Statement, func(s statement) bool {
		return s.Effect == "Allow" && slices.ContainsFunc(s.Action, matchesAll) && slices.ContainsFunc(s.Resource, matchesAll)
	})
}

var matchesAll = regexp.MustCompile(`^(arn:(aws|\*):)?\*(:\*)*$`).MatchString

// examine applies the gate's own rule to a resource of the plan, and notes one to which no rule applies.
func (g *Gate) examine(r resourceChange, about subject) {
	if r.Mode == "data" || slices.Equal(r.Change.Actions, []string{"delete"}) {
		return
	}
	if !grantsPermissions(r.Type) {
		if !slices.Contains(examinedTypes, r.Type) {
			g.skip(r.Type, about)
		}
		return
	}
	var values grant
	_ = json.Unmarshal(r.Change.After, &values) // the provider has checked the types
	if f := allowsEverything; values.allowsEverything() {
		f.Resource, f.Place = about.name, about.place()
		g.addNewFinding(f, about)
	} else if unknown := fieldsOf(r.Change.Unknown); string(unknown["policy"]) == "true" || strings.Contains(string(unknown["inline_policy"]), `"policy":true`) {
		g.skip(r.Type+".policy", subject{about.name + ".policy", about.declarations}) // it is known only after apply
	}
}
