package release

import (
	"flag"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-dlock/dlock/internal/testenv"
)

const module = "github.com/go-dlock/dlock"

var update = flag.Bool("update", false, "rewrite the listings")

var (
	root, _ = filepath.Abs("..")
	ops     = filepath.Join(root, "ops")
	alone   = []string{"GOWORK=off"} // the environment for a module outside the workspace
)

// command has none of the caller's settings for dlock.
func command(dir string, env []string, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = dir, append(slices.DeleteFunc(os.Environ(), func(setting string) bool { return strings.HasPrefix(setting, "DLOCK_") }), env...)
	return cmd
}

// run returns the standard output of a program that must succeed.
func run(t *testing.T, dir string, env []string, program string, args ...string) string {
	t.Helper()
	var complaints strings.Builder
	cmd := command(dir, env, program, args...)
	cmd.Stderr = &complaints
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s%s", cmd, err, output, &complaints)
	}
	return string(output)
}

func build(t *testing.T, dir, name string) string {
	program := filepath.Join(t.TempDir(), name)
	run(t, dir, nil, "go", "build", "-o", program, "./cmd/"+name)
	return program
}

func buildCommand(t *testing.T) string { return build(t, root, "dlock") }

func read(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	testenv.OK(t, err)
	return string(text)
}

func write(t *testing.T, text string, path ...string) {
	t.Helper()
	testenv.OK(t, os.WriteFile(filepath.Join(path...), []byte(text), 0o600))
}

func launch(t *testing.T, cmd *exec.Cmd, ready string) *testenv.Process {
	t.Helper()
	p, err := testenv.Launch(cmd)
	testenv.OK(t, err)
	t.Cleanup(p.Kill)
	testenv.OK(t, p.AwaitOutput(ready))
	return p
}

// A caller makes requests of one server.
type caller struct {
	*testing.T
	url     string
	headers http.Header
	server  *testenv.Process
}

// serve starts "dlock serve" in dir. The caller has the token that it prints, if any.
func serve(t *testing.T, program, dir string, flags ...string) caller {
	t.Helper()
	p := launch(t, command(dir, nil, program, append([]string{"serve", "--listen", "127.0.0.1:0"}, flags...)...), "Listening on")
	printed := func(pattern string) string {
		return append(regexp.MustCompile(pattern).FindStringSubmatch(p.Output.String()), "", "")[1]
	}
	return caller{t, printed(`Listening on (\S+)`), http.Header{}, p}.as(printed(`Admin token.*: (\S+)`))
}

func (c caller) with(header, value string) caller {
	c.headers = c.headers.Clone()
	c.headers.Set(header, value)
	return c
}

func (c caller) as(token string) caller { return c.with("Authorization", "Bearer "+token) }

func (c caller) send(route, body string) (status int, headers http.Header, answer string) {
	method, path, _ := strings.Cut(route, " ")
	request, _ := http.NewRequestWithContext(c.Context(), method, c.url+path, strings.NewReader(body))
	request.Header = c.headers
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, nil, err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body) // a short one fails the caller's check
	return response.StatusCode, response.Header, string(text)
}

func (c caller) want(status int, route, body string) string {
	c.Helper()
	got, _, answer := c.send(route, body)
	testenv.Equal(c, route+" answered "+answer, got, status)
	return answer
}
