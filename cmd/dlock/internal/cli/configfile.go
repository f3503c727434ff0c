package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/go-dlock/dlock/cmd/dlock/internal/admin"
	"github.com/go-dlock/dlock/cmd/dlock/internal/sqlurl"
)

const maxConfigBytes = 1 << 20

// quotedValue finds the start of an unquoted "*value" in the parser's complaint about it.
var quotedValue = regexp.MustCompile(` '.{2,}' `)

// A line is the text of one setting, and where it was given.
type line struct{ text, origin string }

// A configFile collects the lines of a YAML file, by key. No error shows a
// value, which may be a secret.
type configFile struct {
	path  string
	known []string
	lines map[string]line
}

func (s *settings) readFile(path string) (map[string]line, error) {
	if path == "" {
		return nil, nil
	}
	documents, err := readYAML(path)
	if err != nil {
		return nil, err
	}
	f := configFile{path: path, lines: make(map[string]line)}
	for _, entry := range s.table {
		f.known = append(f.known, entry.key)
	}
	for _, document := range documents {
		if err := f.readSection("", document); err != nil {
			return nil, err
		}
	}
	// Commands that are run from anywhere must all find the same database.
	if _, named := f.lines["db"]; !named && (s.Database.Source != "" || exists(filepath.Join(filepath.Dir(path), defaultFile))) {
		f.lines["db"] = line{defaultFile, path}
	}
	if db := f.lines["db"]; db.text != "" && sqlurl.IsFile(db.text) && !filepath.IsAbs(db.text) {
		f.lines["db"] = line{filepath.Join(filepath.Dir(path), db.text), db.origin}
	}
	return f.lines, nil
}

var defaultFile = admin.DefaultConfig().Database.Source

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func readYAML(path string) (documents []*yaml.Node, _ error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("--config: %w", err)
	}
	defer file.Close()
	limited := &io.LimitedReader{R: file, N: maxConfigBytes + 1}
	for decoder := yaml.NewDecoder(limited); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case limited.N == 0:
			return nil, fmt.Errorf("%s: it is larger than the limit of 1 MiB", path)
		case errors.Is(err, io.EOF):
			return documents, nil
		case err != nil:
			return nil, fmt.Errorf("%s: %s; it must be YAML in UTF-8, indented with spaces, with quotes around a value that starts with * or @",
				path, quotedValue.ReplaceAllString(strings.TrimPrefix(err.Error(), "yaml: "), " "))
		}
		documents = append(documents, document.Content...)
	}
}

func (f *configFile) readSection(prefix string, section *yaml.Node) error {
	if section.Kind != yaml.MappingNode && section.Tag != "!!null" {
		return fmt.Errorf("%s:%d: want lines of the form %q, with a space after the colon", f.path, section.Line, "key: value")
	}
	for pair := range slices.Chunk(section.Content, 2) {
		key, node := prefix+pair[0].Value, pair[1]
		origin := fmt.Sprintf("%s:%d: %s", f.path, pair[0].Line, key)
		var err error
		switch {
		case f.lines[key].origin != "":
			err = fmt.Errorf("%s is given twice", origin)
		case slices.Contains(f.known, key):
			err = f.readValue(key, origin, node)
		case len(f.keysUnder(key+".")) > 0:
			err = f.readSection(key+".", node)
		default:
			err = fmt.Errorf("%s:%d: unknown key %.60q; here there are %s", f.path, pair[0].Line, keyAlone(key), strings.Join(f.keysUnder(prefix), ", "))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// keyAlone leaves out a value that has run into its key.
func keyAlone(key string) string {
	if i := strings.IndexAny(key, ":= "); i >= 0 {
		return key[:i+1] + "…"
	}
	return key
}

// readValue takes a list as a flag would have it, and a blank as no line.
func (f *configFile) readValue(key, origin string, node *yaml.Node) error {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if node.Kind == yaml.ScalarNode && (!strings.HasPrefix(node.Tag, "!!") || (node.Anchor != "" && node.Tag == "!!null")) {
		return fmt.Errorf("%s: put quotes around a value that starts with ! or &", origin)
	}
	items := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode && key == "trusted_proxies" {
		items = node.Content
	}
	var texts []string
	for _, item := range items {
		if item.Kind != yaml.ScalarNode {
			return fmt.Errorf("%s takes a single value", origin)
		}
		texts = append(texts, item.Value)
	}
	if node.Tag != "!!null" {
		f.lines[key] = line{strings.Join(texts, ","), origin}
	}
	return nil
}

// keysUnder returns the names that may follow prefix.
func (f *configFile) keysUnder(prefix string) (names []string) {
	for _, key := range f.known {
		if rest, under := strings.CutPrefix(key, prefix); under {
			name, _, _ := strings.Cut(rest, ".")
			names = append(names, name)
		}
	}
	return slices.Compact(names)
}
