package gate

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"

	kubeyaml "sigs.k8s.io/yaml"
)

// fields are those of a JSON object.
type fields map[string]json.RawMessage

// fieldsOf returns nil for anything but an object.
func fieldsOf(text json.RawMessage) (f fields) {
	_ = json.Unmarshal(text, &f)
	return f
}

func (f fields) json() json.RawMessage {
	text, _ := json.Marshal(f) // each field has been read as JSON
	return text
}

// over returns f, with the defaults for what it leaves out.
func (f fields) over(defaults fields) fields {
	merged := make(fields)
	maps.Copy(merged, defaults)
	maps.Copy(merged, f)
	return merged
}

var (
	namesContainer = regexp.MustCompile(`(?i)(container|script|step|sidecar)s?$`).MatchString
	holdsYAML      = regexp.MustCompile(`^(podSpecPatch|manifest)$`).MatchString // in Argo Workflows

	ofPods           = []string{"securityContext", "volumes", "hostNetwork", "hostPID", "hostIPC"}
	containerLists   = []string{"containers", "initContainers", "ephemeralContainers"}
	onlyOfContainers = []string{"privileged", "capabilities", "allowPrivilegeEscalation", "procMount"}
)

// podSpecs returns the spec of a pod for the containers in a value, however deep they lie. A container that stands
// alone, such as a step of a workflow, takes the settings for pods that surround it.
func podSpecs(key string, value json.RawMessage, pod, stepDefaults fields) (specs []fields) {
	var items []json.RawMessage
	var text string
	if json.Unmarshal(value, &items) == nil {
		for _, item := range items {
			specs = append(specs, podSpecs(key, item, pod, stepDefaults)...)
		}
	} else if holdsYAML(key) && json.Unmarshal(value, &text) == nil {
		value, _ = kubeyaml.YAMLToJSON([]byte(text)) // a template may not be YAML yet
	}
	f := fieldsOf(value)
	if key == "steps" && f != nil && stepDefaults != nil {
		f["securityContext"] = fieldsOf(f["securityContext"]).over(stepDefaults).json()
	}
	if container := f.asContainer(key); container != nil {
		specs = append(specs, fields{"containers": slices.Concat([]byte("["), container.json(), []byte("]"))}.over(pod))
	} else {
		pod = pod.with(f)
	}
	if containers := []struct{}(nil); json.Unmarshal(f["containers"], &containers) == nil && len(containers) > 0 {
		specs = append(specs, f.over(pod))
		maps.DeleteFunc(f, func(key string, _ json.RawMessage) bool { return slices.Contains(containerLists, key) })
	}
	stepDefaults = fieldsOf(fieldsOf(f["stepTemplate"])["securityContext"]) // in Tekton
	for _, key := range slices.Sorted(maps.Keys(f)) {
		specs = append(specs, podSpecs(key, f[key], pod, stepDefaults)...)
	}
	return specs
}

// with returns the settings for pods, as an inner object changes them.
func (f fields) with(inner fields) fields {
	settings := maps.Clone(inner)
	maps.DeleteFunc(settings, func(key string, _ json.RawMessage) bool { return !slices.Contains(ofPods, key) })
	return settings.over(f)
}

// asContainer returns nil unless f has an image where containers go, or a security context that only a container can have.
func (f fields) asContainer(key string) fields {
	var image string
	hasImage := json.Unmarshal(f["image"], &image) == nil
	container := f.over(fields{"name": json.RawMessage(`"main"`)})
	if context, isApart := f["containerSecurityContext"]; isApart { // as operators have it
		container["securityContext"] = context
	}
	context := fieldsOf(container["securityContext"])
	if hasImage && namesContainer(key) || slices.ContainsFunc(onlyOfContainers, func(setting string) bool { return context[setting] != nil }) {
		return container
	}
	return nil
}
