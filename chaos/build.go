//go:build unix

package chaos

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/go-dlock/dlock/internal/testenv"
)

// A sabotage replaces some text in one of dlock's files, for one build of the worker.
type sabotage struct{ file, text, with string }

// released is the commit of the earliest release whose instances must share locks with this one's.
const released = "37bc93f"

// buildReleasedWorker returns that commit's own worker, which takes the same orders.
func buildReleasedWorker(t testing.TB) string {
	dir := t.TempDir()
	build := exec.CommandContext(t.Context(), "sh", "-ec", `git -C .. archive "$0" | tar -x -C "$1"; GOWORK=off go build -C "$1/chaos" -trimpath -o ../worker ./worker`, released, dir)
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("building the released worker: %v\n%s", err, output)
	}
	return filepath.Join(dir, "worker")
}

// buildWorker returns the program.
func buildWorker(t testing.TB, changes ...sabotage) string {
	dir, replaced := t.TempDir(), make(map[string]string)
	for i, change := range changes {
		path, err := filepath.Abs(filepath.Join("..", change.file))
		testenv.OK(t, err)
		source, err := os.ReadFile(path)
		testenv.OK(t, err)
		testenv.Equal(t, "places in "+change.file+" with "+change.text, strings.Count(string(source), change.text), 1)
		replaced[path] = filepath.Join(dir, strconv.Itoa(i))
		testenv.OK(t, os.WriteFile(replaced[path], []byte(strings.Replace(string(source), change.text, change.with, 1)), 0o600))
	}
	overlay, err := json.Marshal(struct{ Replace map[string]string }{replaced})
	testenv.OK(t, err)
	testenv.OK(t, os.WriteFile(filepath.Join(dir, "overlay"), overlay, 0o600))
	program := filepath.Join(dir, "worker")
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-overlay", filepath.Join(dir, "overlay"), "-o", program, "./worker").CombinedOutput(); err != nil {
		t.Fatalf("building the worker: %v\n%s", err, output)
	}
	return program
}
