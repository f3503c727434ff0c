package release

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-dlock/dlock/internal/testenv"
)

// A package may import those of its own layer, and of later ones.
var layers = []string{
	`^cmd/dlock$`, `^cmd/dlock/internal/cli`, `^cmd/dlock/internal/admin`, `^cmd/dlock/internal/(leases|shop|demoapps)`,
	`^cmd/dlock/internal/access`, `^cmd/dlock/internal/(database|httpapi)`, `^cmd/`, `^internal/(testenv|supervise)`,
	`^console`, `^internal/lockconsole`, `^internal/(webapi|lockview)`, `^(middleware|observe)/`, `^guard/`, `^internal/(trywait|fencedtx)`, `^driver/drivertest`, `^$`, `^driver/`, `^internal/`, `^driver$`,
}

func layerOf(path string) int {
	return slices.IndexFunc(layers, func(layer string) bool { return regexp.MustCompile(layer).MatchString(path) })
}

func TestImportsPointOneWay(t *testing.T) {
	within := func(path string) (string, bool) {
		rest, ours := strings.CutPrefix(path, module)
		return strings.TrimPrefix(rest, "/"), ours
	}
	for line := range strings.Lines(run(t, root, nil, "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...", "./cmd/dlock/...")) {
		paths := strings.Fields(line)
		from, _ := within(paths[0])
		testenv.Equal(t, from+" is in a layer", layerOf(from) >= 0, true)
		for _, path := range paths[1:] {
			to, ours := within(path)
			isStandard := !strings.Contains(strings.Split(path, "/")[0], ".")
			switch {
			case strings.HasSuffix(from, "test") && strings.HasPrefix(to, "internal/testenv"): // both are for tests only
			case ours && layerOf(to) < layerOf(from):
				t.Errorf("%s imports %s, which is above it", paths[0], path)
			case from == "" && !isStandard && !ours, from == "driver" && !isStandard:
				t.Errorf("%s must do without %s", paths[0], path)
			}
		}
	}
}

func TestConsoleImportsNoOtherModule(t *testing.T) {
	modules := strings.Fields(run(t, root, alone, "go", "list", "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}", "./console"))
	testenv.Equal(t, "its modules", strings.Join(slices.Compact(modules), " "), module)
}

// Even the tests of these packages count, since "go mod tidy" fetches what those import.
func TestUserOfRedisDownloadsNothingElse(t *testing.T) {
	dir := newModule(t, `package main

import (
	_ "`+module+`"
	_ "`+module+`/driver/dlockredis"
)

func main() {}
`)
	ownNeeds := t.TempDir()
	write(t, "package main\n\nimport _ \"github.com/redis/go-redis/v9\"\n\nfunc main() {}\n", ownNeeds, "main.go")
	run(t, ownNeeds, nil, "go", "mod", "init", "example.com/redis")
	run(t, ownNeeds, nil, "go", "get", strings.TrimSpace(run(t, root, alone, "go", "list", "-m", "-f", "{{.Path}}@{{.Version}}", "github.com/redis/go-redis/v9")))
	run(t, ownNeeds, nil, "go", "mod", "tidy")

	allowed := read(t, ownNeeds, "go.sum")
	testenv.Contains(t, read(t, dir, "go.sum"), "github.com/redis/go-redis/v9 ")
	for line := range strings.Lines(read(t, dir, "go.sum")) {
		if name, _, _ := strings.Cut(line, " "); !strings.Contains(line, "/go.mod ") && !strings.Contains(allowed, name+" ") {
			t.Errorf("it downloads %s, which go-redis alone would not", name)
		}
	}
}

func TestLibraryRequiresOnlyWhatItsPackagesImport(t *testing.T) {
	released := slices.DeleteFunc(strings.Fields(run(t, root, alone, "go", "list", "./...")), func(path string) bool { return strings.Contains(path, "/internal") })
	imported := strings.Fields(run(t, root, alone, "go", append([]string{"list", "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}"}, released...)...))
	for required := range directRequirements(t, root) {
		testenv.Equal(t, required+" is imported", required == "go" || slices.Contains(imported, required), true)
	}
}

// Each of these would add minutes to the build.
func TestDlockopsDoesWithoutTheLargestSDKs(t *testing.T) {
	imported := run(t, ops, nil, "go", "list", "-deps", "./cmd/dlockops")
	testenv.Contains(t, imported, "aws-sdk-go-v2/service/autoscaling\n", "k8s.io/client-go/rest\n")
	for _, heavy := range []string{"aws-sdk-go-v2/service/ec2\n", "k8s.io/client-go/kubernetes\n"} {
		testenv.Equal(t, "imports "+heavy, strings.Contains(imported, heavy), false)
	}
}
