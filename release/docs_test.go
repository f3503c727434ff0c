package release

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/go-dlock/dlock/internal/testenv"
)

func pages(t *testing.T) []string {
	return strings.Fields(run(t, root, nil, "git", "ls-files", "--cached", "--others", "--exclude-standard", "*.md"))
}

var goBlock = regexp.MustCompile("(?ms)^```go\n(.*?)^```$")

func goBlocks(t *testing.T, page string) (blocks []string) {
	for _, found := range goBlock.FindAllStringSubmatch(read(t, root, page), -1) {
		blocks = append(blocks, found[1])
	}
	return blocks
}

// A fragment is checked among the imports and variables of testdata/surroundings.go.txt.
func TestCodeInTheDocsCompiles(t *testing.T) {
	surroundings, overlay := read(t, "testdata/surroundings.go.txt"), make(map[string][]byte)
	var patterns []string
	fragments := make(map[string]bool)
	for _, page := range pages(t) {
		for i, code := range goBlocks(t, page) {
			dir := fmt.Sprintf("./release/excerpts/%s_%d", strings.ReplaceAll(page, ".", "_"), i+1)
			fragments[module+dir[1:]] = !strings.HasPrefix(code, "package ")
			switch {
			case strings.HasPrefix(code, "func "):
				code = surroundings + code
			case !strings.HasPrefix(code, "package "):
				code = surroundings + "func _() error {\n" + code + "return nil\n}\n"
			}
			overlay[filepath.Join(root, dir, "code.go")], patterns = []byte(code), append(patterns, dir)
		}
	}
	loaded, err := packages.Load(&packages.Config{Mode: packages.LoadSyntax, Dir: root, Overlay: overlay}, patterns...)
	testenv.OK(t, err)
	testenv.Equal(t, "blocks checked", len(loaded), len(patterns))
	for _, p := range loaded {
		testenv.Equal(t, p.PkgPath+" was parsed", len(p.Syntax), 1)
		for _, e := range p.Errors {
			isUnused := strings.Contains(e.Msg, "and not used") && fragments[p.PkgPath]
			if e.Kind != packages.ListError && !isUnused { // the compiler's own list repeats the others
				t.Error(e)
			}
		}
	}
}

var (
	link        = regexp.MustCompile(`\]\(([^)#\s]*)(?:#([^)]+))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN_ -]`)
)

func TestLinksInTheDocsLeadSomewhere(t *testing.T) {
	for _, page := range pages(t) {
		for _, found := range link.FindAllStringSubmatch(goBlock.ReplaceAllString(read(t, root, page), ""), -1) {
			target, anchor := filepath.Join(root, filepath.Dir(page), found[1]), found[2]
			if strings.Contains(found[1], "://") {
				continue
			} else if found[1] == "" {
				target = filepath.Join(root, page)
			}
			if _, err := os.Stat(target); err != nil || (anchor != "" && !anchorsIn(read(t, target))[anchor]) {
				t.Errorf("%s has a link to nothing: %s", page, found[0])
			}
		}
	}
}

func anchorsIn(text string) map[string]bool {
	anchors := make(map[string]bool)
	for _, found := range heading.FindAllStringSubmatch(text, -1) {
		anchors[strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(found[1]), ""), " ", "-")] = true
	}
	return anchors
}
