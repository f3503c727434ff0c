package gate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// A Tool took part in the check. Some builds know no version, so it has a hash too.
type Tool struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	SHA256  string `json:"sha256,omitempty"`
}

// windDown is how long an interrupted tool gets, as to unlock Terraform's state.
const windDown = 20 * time.Second

// offlineSettings send whatever has no flag against it, such as the download of a
// provider, to a port where nothing can listen. NO_PROXY is left for the user's exceptions.
var offlineSettings = []string{
	"HTTP_PROXY=http://127.0.0.1:0", "HTTPS_PROXY=http://127.0.0.1:0", "http_proxy=http://127.0.0.1:0", "https_proxy=http://127.0.0.1:0",
	"GIT_ALLOW_PROTOCOL=file", "AWS_EC2_METADATA_DISABLED=true",
}

func (g *Gate) tool(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append(os.Environ(), "CHECKPOINT_DISABLE=1", "TF_IN_AUTOMATION=1")
	if g.Offline {
		cmd.Env = append(cmd.Env, offlineSettings...)
	}
	cmd.WaitDelay = windDown
	interruptOnCancel(cmd)
	return cmd
}

// output runs a tool. It returns what that printed even if it failed.
func output(what string, cmd *exec.Cmd) ([]byte, *Problem) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	switch err := cmd.Run(); {
	case err == nil:
		return stdout.Bytes(), nil
	case errors.Is(err, exec.ErrNotFound):
		return nil, &Problem{Cause: fmt.Sprintf("%s is not installed, or not on the PATH", cmd.Args[0])}
	default:
		return stdout.Bytes(), &Problem{fmt.Sprintf("%s failed (%v)", what, err), tail(stderr.String())}
	}
}

// errorOutput returns what a tool wrote to standard error when output ran it.
func errorOutput(cmd *exec.Cmd) string { return fmt.Sprint(cmd.Stderr) }

func tail(text string) string {
	const kept = 30
	lines := strings.Split(strings.ReplaceAll(strings.TrimSpace(text), "\t", " "), "\n")
	return strings.Join(lines[max(0, len(lines)-kept):], "\n")
}

var versionNumber = regexp.MustCompile(`\d+\.\d+[\w.+-]*|\bdev\b`)

// identify records the tool that cmd asks for its version, and returns its answer.
func (g *Gate) identify(cmd *exec.Cmd) (string, error) {
	name := filepath.Base(cmd.Args[0])
	answer, problem := output(name, cmd)
	if problem != nil {
		return "", problem
	}
	sum, err := hashFile(cmd.Path)
	g.Evidence.Tools = append(g.Evidence.Tools, Tool{name, string(versionNumber.Find(answer)), sum})
	return string(answer), err
}
