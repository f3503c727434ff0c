package dlockhttp_test

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/go-dlock/dlock/internal/testenv"
)

var update = flag.Bool("update", false, "write options.go")

func TestOptionsAreThoseOfDlockgin(t *testing.T) {
	source, err := os.ReadFile("../dlockgin/options.go")
	testenv.OK(t, err)
	_, options, _ := strings.Cut(string(source), "import")
	want := "// Code generated from ../dlockgin/options.go by go generate. DO NOT EDIT.\n\npackage dlockhttp\n\nimport" + options
	if *update {
		testenv.OK(t, os.WriteFile("options.go", []byte(want), 0o644))
	}
	got, err := os.ReadFile("options.go")
	testenv.OK(t, err)
	testenv.Equal(t, "options.go is what go generate makes", string(got) == want, true)
}
