package bill

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/go-dlock/dlock/ops/internal/sheet"
)

// A verbatim is a JSON string's value, or any other JSON as it is spelled.
type verbatim string

func (v *verbatim) UnmarshalJSON(text []byte) error {
	if text[0] == '"' || text[0] == 'n' {
		return json.Unmarshal(text, (*string)(v))
	}
	*v = verbatim(text)
	return nil
}

// unwrapped returns a cell's JSON. BigQuery's console puts that in an object, under the column's name.
func unwrapped(rows *sheet.Reader, c sheet.Column) string {
	text := rows.Text(c)
	var wrapper map[string]json.RawMessage
	if strings.HasPrefix(text, "{") && json.Unmarshal([]byte(text), &wrapper) == nil && len(wrapper) == 1 {
		if inner := wrapper[rows.Name(c)]; len(inner) > 0 && strings.ContainsRune("[{", rune(inner[0])) {
			return string(inner)
		}
	}
	return text
}

// list reads a cell that has a JSON array of objects.
func list(rows *sheet.Reader, c sheet.Column) (items []map[string]verbatim) {
	if text := unwrapped(rows, c); text != "" && json.Unmarshal([]byte(text), &items) != nil {
		rows.Fail(fmt.Errorf("its %s are not a JSON array", rows.Name(c)))
	}
	return items
}

// object reads a cell that has a JSON object, perhaps without its braces as Azure writes it, or a list of keys and values. Keys are in lower case.
func object(rows *sheet.Reader, c sheet.Column) map[string]string {
	text, found := unwrapped(rows, c), make(map[string]string)
	if strings.HasPrefix(text, "[") {
		for _, pair := range list(rows, c) {
			found[strings.ToLower(string(pair["key"]))] = string(pair["value"])
		}
		return found
	} else if !strings.HasPrefix(text, "{") {
		text = "{" + text + "}"
	}
	var fields map[string]verbatim
	if json.Unmarshal([]byte(text), &fields) != nil {
		rows.Fail(fmt.Errorf("its %s are not a JSON object", rows.Name(c)))
	}
	for name, value := range fields {
		found[strings.ToLower(name)] = string(value)
	}
	return found
}

// A field is part of a struct, which a file has either as a column of its own or as JSON in the struct's.
type field struct {
	own, within sheet.Column
	name        string
}

func findField(rows *sheet.Reader, path string) field {
	parent, name, _ := strings.Cut(path, ".")
	return field{rows.Find(path), rows.Find(parent), name}
}

func (f field) text(rows *sheet.Reader) string {
	if f.own != sheet.Absent || rows.Text(f.within) == "" {
		return rows.Text(f.own)
	}
	return object(rows, f.within)[f.name]
}
