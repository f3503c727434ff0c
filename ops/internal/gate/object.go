package gate

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	kubeyaml "sigs.k8s.io/yaml"
)

// An object is one Kubernetes object as kubectl would send it.
type object struct {
	subject
	group, kind string // the group is empty for Kubernetes's own workloads, roles and the like
	json        []byte
}

func objectsIn(s *source) (objects []object, err error) {
	if json.Valid(s.text) { // not all of which is YAML
		var whole any
		decoder := json.NewDecoder(bytes.NewReader(s.text))
		decoder.UseNumber()
		_ = decoder.Decode(&whole)
		text, _ := json.Marshal(whole) // with no key twice, for Trivy to read otherwise
		return flatten(s, &yaml.Node{Line: 1}, text)
	}
	documents := yaml.NewDecoder(bytes.NewReader(s.text))
	for isEmpty := true; ; {
		var document yaml.Node
		switch err := documents.Decode(&document); {
		case errors.Is(err, io.EOF) && isEmpty:
			return nil, fmt.Errorf("%s: no scanner read it, since it is empty; if that is as meant, --exclude it", s.Path)
		case errors.Is(err, io.EOF):
			return objects, nil
		case err != nil:
			return nil, malformed(s, err)
		case document.Content[0].Tag == "!!null":
			continue
		}
		text, err := asKubectlReads(s, document.Content[0])
		if err != nil {
			return nil, malformed(s, err)
		}
		found, err := flatten(s, document.Content[0], text)
		if err != nil {
			return nil, err
		}
		objects, isEmpty = append(objects, found...), false
	}
}

// asKubectlReads returns JSON. It refuses a repeated key, which is how two objects with no "---" between them lose one.
func asKubectlReads(s *source, document *yaml.Node) ([]byte, error) {
	var whole any
	if err := document.Decode(&whole); err != nil {
		return nil, err
	}
	first, end := document.Line-1, document.Line // of its own lines: to write the node out again would alter some strings
	for first > 0 && !startsDocument(s.lines[first]) {
		first--
	}
	for end < len(s.lines) && !startsDocument(s.lines[end]) {
		end++
	}
	return kubeyaml.YAMLToJSON([]byte(strings.Join(s.lines[first:end], "")))
}

var startsDocument = regexp.MustCompile(`^---(\s|$)`).MatchString

var quotedValue = regexp.MustCompile("(?s)`.*`|'.*'|(map\\[|\\[\\]interface|, key: ).*")

func malformed(s *source, err error) error {
	cause := strings.Join(strings.Fields(quotedValue.ReplaceAllString(strings.TrimPrefix(err.Error(), "yaml: "), "…")), " ")
	if bytes.Contains(s.text, []byte("{{")) {
		cause += "; a template must be rendered first"
	}
	return fmt.Errorf("%s is malformed YAML: %s", s.Path, cause)
}

// flatten returns the object that node declares and text spells out, or the items of a list.
func flatten(s *source, node *yaml.Node, text []byte) (objects []object, err error) {
	var head struct {
		APIVersion, Kind string
		Metadata         struct{ Name, GenerateName string }
		Items            []json.RawMessage
	}
	where := s.span(node.Line, lastLine(node))
	err = json.Unmarshal(text, &head)
	name := head.Metadata.Name + head.Metadata.GenerateName
	switch {
	case err == nil && (len(head.Items) > 0 || strings.HasSuffix(head.Kind, "List") && name == ""): // kubectl takes anything with items for a list
		for i, item := range head.Items {
			found, err := flatten(s, itemOf(node, i), item)
			if err != nil {
				return nil, err
			}
			objects = append(objects, found...)
		}
		return objects, nil
	case head.Kind == "Kustomization":
		return nil, fmt.Errorf("%s: no scanner read it; render it first with 'kubectl kustomize', and check the result", where.Place)
	case err != nil || head.APIVersion == "" || head.Kind == "" || name == "":
		return nil, fmt.Errorf("%s: no scanner read it, since a Kubernetes object has an apiVersion, a kind and a metadata.name; if it deploys nothing, --exclude it", where.Place)
	}
	group, _, _ := strings.Cut(head.APIVersion, "/")
	if !strings.Contains(group, ".") || group == "rbac.authorization.k8s.io" {
		group = ""
	}
	return []object{{subject{head.Kind + "/" + name, []span{where}}, group, head.Kind, text}}, nil
}

// itemOf returns where a list declares its i-th item, or else the list itself.
func itemOf(list *yaml.Node, i int) *yaml.Node {
	var fields struct{ Items []yaml.Node }
	if list.Decode(&fields) != nil || i >= len(fields.Items) {
		return list
	}
	return &fields.Items[i]
}

func lastLine(node *yaml.Node) int {
	if len(node.Content) == 0 {
		return node.Line
	}
	return lastLine(node.Content[len(node.Content)-1])
}

var workloads = []string{"Pod", "ReplicaSet", "ReplicationController", "Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob"}

// scannable returns the object in forms that Trivy's checks apply to, and whether any does. They pass one
// that has only a generateName, and the containers of a kind that they do not know, such as a Rollout.
func (o object) scannable() (forms [][]byte, isExamined bool) {
	whole := fieldsOf(o.json)
	metadata := fieldsOf(whole["metadata"])
	if prefix, isGenerated := metadata["generateName"]; isGenerated && slices.Contains([]string{"", `""`, "null"}, string(metadata["name"])) {
		metadata["name"] = prefix
		whole["metadata"] = metadata.json()
	}
	forms = append(forms, whole.json())
	if o.group == "" && slices.Contains(workloads, o.kind) {
		return forms, true
	}
	for _, spec := range podSpecs("", o.json, nil, nil) {
		forms = append(forms, fmt.Appendf(nil, `{"apiVersion":"v1","kind":"Pod","metadata":%s,"spec":%s}`, whole["metadata"], spec.json()))
	}
	return forms, len(forms) > 1 || o.group == "" && slices.Contains(examinedKinds, o.kind)
}

var stringOrNumber = regexp.MustCompile(`"(\\.|[^"\\])*"|-?\d[\d.eE+-]*`)

// withPlainNumbers quotes fractions and negative numbers, since Trivy's reader of JSON fails on them.
func withPlainNumbers(text []byte) []byte {
	return stringOrNumber.ReplaceAllFunc(text, func(token []byte) []byte {
		n, err := strconv.ParseFloat(string(token), 64)
		switch {
		case token[0] == '"':
			return token
		case err == nil && 0 <= n && n < math.MaxInt64 && n == math.Trunc(n):
			return strconv.AppendInt(nil, int64(n), 10)
		}
		return strconv.AppendQuote(nil, string(token))
	})
}
