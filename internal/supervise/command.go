package supervise

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// defaultPath is where execvp(3) looks if PATH is not set, as under "env -i".
const defaultPath = "/bin:/usr/bin"

// Command is exec.Command, but finds the program as execvp(3) does. Its error
// also covers a script whose interpreter is missing, and matches fs.ErrNotExist
// if something was not found.
func Command(name string, args ...string) (*exec.Cmd, error) {
	path, err := lookPath(name)
	if err != nil {
		return nil, err
	}
	for _, interpreter := range interpreters(path) {
		if _, err := lookPath(interpreter); err != nil {
			return nil, fmt.Errorf("the interpreter of %s: %w", name, err)
		}
	}
	return &exec.Cmd{Path: path, Args: append([]string{name}, args...)}, nil
}

// lookPath differs from exec.LookPath in that it accepts a relative directory in
// PATH, and tells a file that cannot be run from one that is missing.
func lookPath(name string) (string, error) {
	if strings.Contains(name, "/") {
		return exec.LookPath(name)
	}
	dirs, isSet := os.LookupEnv("PATH")
	if !isSet {
		dirs = defaultPath
	}
	var cause error = &exec.Error{Name: name, Err: fmt.Errorf("%w in $PATH", fs.ErrNotExist)}
	for dir := range strings.SplitSeq(dirs, string(filepath.ListSeparator)) {
		candidate := filepath.Clean(dir) + "/" + name
		path, err := exec.LookPath(candidate)
		if err == nil {
			return path, nil
		}
		if info, _ := os.Stat(candidate); info != nil && !info.IsDir() {
			cause = err
		}
	}
	return "", cause
}

// firstLine returns "" if the file cannot be read, which does not keep it from running.
func firstLine(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 256))
	line, _, _ := bytes.Cut(head, []byte("\n"))
	return string(line)
}

// interpreters returns the programs that a script's first line names: one, and
// another if that is env. A missing one of those would look like the script's own failure.
func interpreters(path string) []string {
	line, isScript := strings.CutPrefix(firstLine(path), "#!")
	words := strings.FieldsFunc(line, func(r rune) bool { return r == ' ' || r == '\t' }) // a carriage return is part of the name
	if !isScript || len(words) == 0 || !strings.Contains(words[0], "/") {
		return nil
	}
	if len(words) > 2 && words[1] == "-S" {
		words = []string{words[0], words[2]}
	}
	if len(words) > 1 && filepath.Base(words[0]) == "env" && !strings.HasPrefix(words[1], "-") && !strings.ContainsAny(words[1], `=$"'\`) {
		return words[:2]
	}
	return words[:1]
}
