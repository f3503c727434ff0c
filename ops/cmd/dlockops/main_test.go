//go:build unix

package main

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/driver/dlockurl"
	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/ops/internal/opstest"
)

// asCommand makes the test binary act as dlockops.
const asCommand = "DLOCK_TEST_AS_COMMAND=1"

func TestMain(m *testing.M) {
	if slices.Contains(os.Environ(), asCommand) {
		main()
	}
	os.Exit(m.Run())
}

// A user works in a directory that is also their home, with no settings but their own.
type user struct {
	*testing.T
	dir string
	env []string
}

func newUser(t *testing.T) *user {
	u := &user{T: t, dir: t.TempDir()}
	u.env = []string{asCommand, "PATH=" + os.Getenv("PATH"), "HOME=" + u.dir, "TMPDIR=" + t.TempDir(), "AWS_EC2_METADATA_DISABLED=true"}
	return u
}

func (u *user) set(settings ...string) { u.env = append(u.env, settings...) }

func (u *user) path(name string) string { return filepath.Join(u.dir, name) }

func (u *user) write(name, content string) {
	u.Helper()
	testenv.OK(u, os.MkdirAll(filepath.Dir(u.path(name)), 0o700))
	testenv.OK(u, os.WriteFile(u.path(name), []byte(content), 0o700))
}

// read returns "" for a file that is not there.
func (u *user) read(name string) string {
	content, _ := os.ReadFile(u.path(name))
	return string(content)
}

func (u *user) command(args ...string) *exec.Cmd {
	self, err := os.Executable()
	testenv.OK(u, err)
	cmd := exec.Command(self, args...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = u.dir, u.env, &syscall.SysProcAttr{Setsid: true}
	return cmd
}

func (u *user) start(args ...string) *testenv.Process { return opstest.Launch(u.T, u.command(args...)) }

type printed struct{ stdout, all string }

func (u *user) run(status int, args ...string) printed {
	u.Helper()
	var stdout, stderr bytes.Buffer
	cmd := u.command(args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != status {
		u.Fatalf("dlockops %q: %v, want status %d\n%s%s", args, err, status, &stderr, &stdout)
	}
	return printed{stdout.String(), stderr.String() + stdout.String()}
}

func wantExit(t *testing.T, p *testenv.Process, status int, parts ...string) {
	t.Helper()
	if got := p.ExitCode(t); got != status {
		t.Fatalf("exit status %d, want %d:\n%s", got, status, p.Output.String())
	}
	testenv.Contains(t, p.Output.String(), parts...)
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return value
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Fatalf("%q must not be in:\n%s", part, text)
		}
	}
}

// squeezed has one space for each run of them, as between a table's cells.
func squeezed(text string) string { return regexp.MustCompile(` +`).ReplaceAllString(text, " ") }

func connect(t *testing.T, url, identity string) *dlock.Client {
	backend, err := dlockurl.Open(t.Context(), url)
	testenv.OK(t, err)
	client, err := dlock.New(backend, &dlock.Config{Identity: identity, Logger: slog.New(slog.DiscardHandler)})
	testenv.OK(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

const secret = "hunter2-0f9a"

func TestMistakesInUsageAreNamed(t *testing.T) {
	const scaling = "scale --prometheus http://127.0.0.1:0 --query q --threshold 1 --lead 1h --target "
	for args, cause := range map[string]string{
		"gate":                                                   "at least one of the flags",
		"gate --terraform=":                                      "--terraform is empty",
		"gate --manifests . true":                                "want -- before COMMAND",
		"gate --manifests . -- true":                             "COMMAND needs a lock",
		"gate --oscap x.xml":                                     "missing [profile]",
		"gate --manifests . --severity 3":                        "low, medium, high or critical",
		"gate --manifests . --backend mem:// -- true":            "private to this process",
		"gate --manifests . --backend mem:// -- tofu apply":      "give --terraform",
		"gate --terraform . --backend mem:// -- tofu destroy":    "would not use the checked plan",
		"gate --terraform . --backend mem:// -- cat {manifests}": "give --manifests",
		"topology": "give --prometheus, --backend or both",
		"topology --prometheus me:" + secret + "@127.0.0.1":            "wants a URL",
		"topology --backend mem:// --group-by a)":                      "the name of a label",
		"topology --backend mem:// --max-edges 301":                    "at most 300 edges",
		"topology --backend mem:// --window 5":                         "with its unit",
		"topology --backend mem:// --format svg":                       "mermaid, json, html",
		"forecast":                                                     "at least one of the flags",
		"forecast --csv x --horizon 90m":                               "whole hours, from 1h to 168h",
		"forecast --csv x --horizon 8d":                                "whole hours, from 1h to 168h",
		"forecast --csv x --time-zone +8":                              "such as Europe/Berlin",
		"forecast --prometheus http://127.0.0.1:0":                     "missing [query]",
		scaling + "k8s://a/b":                                          `"max" not set`,
		scaling + "k8s://a/b --max 0":                                  "--max must be from 1",
		scaling + "k8s://a/b --max 2 --threshold NaN":                  "--threshold must be a number above 0",
		scaling + "k8s://a/b --max 2 --apply":                          "--apply needs a lock",
		scaling + "k8s://a/../b --max 2":                               "k8s://NAMESPACE/DEPLOYMENT",
		scaling + "web --max 2":                                        "asg://REGION/GROUP",
		scaling + "vsphere://me:" + secret + "@host/DC/vm/web --max 2": "must not hold credentials",
		"cost pul":                                         "unknown command",
		"cost pull --dir x --from oracle":                  "aws, aws:PROFILE",
		"cost pull --dir x --from gcp:a.b.c`;--":           "PROJECT.DATASET.TABLE",
		"cost pull --dir x --from azure:subscriptions/a?b": "wants a scope",
		"cost pull --dir x --from aws --every 1h":          "--every needs a lock",
		"cost report":                                      "[bill focus]",
	} {
		t.Run(args, func(t *testing.T) {
			u := newUser(t)
			u.set(opstest.AWSSettings("http://127.0.0.1:0")...)
			said := u.run(2, strings.Fields(args)...).all
			testenv.Contains(t, said, cause)
			lacks(t, said, secret)
		})
	}
}
