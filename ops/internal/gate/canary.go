package gate

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
)

// Trivy turns a plan back into one file of HCL. If a value keeps that from parsing, it
// reports only successes. So it gets one more resource, which it must find fault with.
const (
	canary       = "aws_ebs_volume.dlockops_canary"
	canaryValues = `{"encrypted":false}`
	canaryJSON   = `{"address":"` + canary + `","mode":"managed","type":"aws_ebs_volume","name":"dlockops_canary","values":` + canaryValues +
		`,"change":{"actions":["create"],"after":` + canaryValues + `}}`
)

// endOfHeredoc is such a value, and common: Trivy quotes with <<EOF, as does many a script in user data.
var endOfHeredoc = regexp.MustCompile(`EOF((?: |\\[tr])*(?:\\n|"))`)

func withCanary(plan []byte) ([]byte, error) {
	plan = bytes.ReplaceAll(plan, []byte(":ignore"), []byte("_ignore")) // Trivy would obey a suppression within a value
	plan, first := appendAt(endOfHeredoc.ReplaceAll(plan, []byte("EOF_$1")), canaryJSON, "resource_changes")
	plan, second := appendAt(plan, canaryJSON, "planned_values", "root_module", "resources")
	return plan, errors.Join(first, second)
}

// appendAt adds item to the list at path, which need not be there yet.
func appendAt(text json.RawMessage, item string, path ...string) (_ json.RawMessage, err error) {
	if text == nil {
		text = []byte("null")
	}
	if len(path) == 0 {
		var list []json.RawMessage
		if err := json.Unmarshal(text, &list); err != nil {
			return nil, err
		}
		return json.Marshal(append(list, json.RawMessage(item)))
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(text, &fields); err != nil {
		return nil, err
	} else if fields == nil {
		fields = make(map[string]json.RawMessage)
	}
	fields[path[0]], err = appendAt(fields[path[0]], item, path[1:]...)
	if err != nil {
		return nil, err
	}
	return json.Marshal(fields)
}
