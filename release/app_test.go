package release

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"golang.org/x/mod/modfile"

	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/redistest"
)

var cloneSteps = regexp.MustCompile(`(?m)^go mod [^#\n]*`)

func besideAClone(t *testing.T) (dir string) {
	dir = filepath.Join(t.TempDir(), "shop")
	testenv.OK(t, os.Mkdir(dir, 0o700))
	testenv.OK(t, os.Symlink(root, filepath.Join(dir, "../dlock")))
	return dir
}

// newModule makes a module of source, by the README's own commands.
func newModule(t *testing.T, source string) (dir string) {
	dir = besideAClone(t)
	write(t, source, dir, "main.go")
	run(t, dir, nil, "sh", "-ec", strings.Join(cloneSteps.FindAllString(read(t, root, "README.md"), -1), "\n"))
	return dir
}

func TestReadmesProgramLosesNoSale(t *testing.T) {
	t.Parallel()
	dir := newModule(t, read(t, root, "examples/stock/main.go"))
	run(t, dir, nil, "go", "build", "-o", "shop")
	wantNoSaleLost(t, dir)
}

// directRequirements returns the versions in dir's go.mod, with that of "go".
func directRequirements(t *testing.T, dir string) map[string]string {
	file, err := modfile.Parse("go.mod", []byte(read(t, dir, "go.mod")), nil)
	testenv.OK(t, err)
	versions := map[string]string{"go": file.Go.Version}
	for _, required := range file.Require {
		if !required.Indirect {
			versions[required.Mod.Path] = required.Mod.Version
		}
	}
	return versions
}

// DLOCK_TEST_OLDEST_GO names a go command of version 1.24.
func TestExistingAppKeepsItsVersions(t *testing.T) {
	t.Parallel()
	dir, oldestGo := besideAClone(t), cmp.Or(os.Getenv("DLOCK_TEST_OLDEST_GO"), "go")
	env := []string{"GOROOT=", "GOTOOLCHAIN=local", "CGO_ENABLED=0"}
	write(t, read(t, "testdata/app/go.mod.txt"), dir, "go.mod")
	write(t, read(t, "testdata/app/existing.go.txt"), dir, "existing.go")
	want := directRequirements(t, dir)
	run(t, dir, env, oldestGo, "mod", "tidy")

	write(t, read(t, root, "examples/stock/main.go"), dir, "main.go")
	write(t, read(t, "testdata/app/guards.go.txt"), dir, "guards.go")
	run(t, dir, env, oldestGo, "mod", "edit", "-replace", module+"=../dlock")
	run(t, dir, env, oldestGo, "mod", "tidy")
	got := directRequirements(t, dir)
	delete(got, module)
	testenv.Equal(t, "the app's requirements", fmt.Sprint(got), fmt.Sprint(want))

	run(t, dir, env, oldestGo, "build", "-o", "shop")
	wantNoSaleLost(t, dir)
}

// wantNoSaleLost runs two instances of the program in dir.
func wantNoSaleLost(t *testing.T, dir string) {
	redis := redistest.Start(t)
	var instances []caller
	for range 2 {
		port, err := testenv.ReservePort()
		testenv.OK(t, err)
		defer port.Free()
		launch(t, command(dir, []string{"PORT=" + strconv.Itoa(port.Number), "REDIS_ADDR=" + redis.Addr, "GIN_MODE=debug"}, "./shop"), "Listening")
		instance := caller{T: t, url: "http://" + port.Addr}
		testenv.Await(t, "it answers", func() bool {
			status, _, _ := instance.send("GET /", "")
			return status != 0
		})
		instances = append(instances, instance)
	}
	var buying sync.WaitGroup
	for buyer := range 10 {
		buying.Go(func() {
			for range 20 {
				instances[buyer%2].want(http.StatusOK, "POST /buy/tea", "")
			}
		})
	}
	buying.Wait()
	testenv.Equal(t, "the next answer", instances[0].want(http.StatusOK, "POST /buy/tea", ""), `{"sold":201}`)
}
