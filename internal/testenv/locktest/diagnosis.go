package locktest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-dlock/dlock"
	"github.com/go-dlock/dlock/internal/testenv"
)

// Diagnose returns a line for each finding: "severity check: detail; fix".
func Diagnose(t testing.TB, client *dlock.Client) string {
	t.Helper()
	findings, err := client.Diagnose(t.Context())
	testenv.OK(t, err)
	var text strings.Builder
	for _, f := range findings {
		testenv.Equal(t, f.Detail+" has its codes", f.Code != "" && (f.Fix == "") == (f.FixCode == ""), true)
		fmt.Fprintf(&text, "%v %s: %s; %s\n", f.Severity, f.Check, f.Detail, f.Fix)
	}
	return text.String()
}

// WantDiagnosis ends the test unless the findings have every part, and a danger
// only if one of the parts does.
func WantDiagnosis(t testing.TB, client *dlock.Client, parts ...string) {
	t.Helper()
	text := Diagnose(t, client)
	testenv.Contains(t, text, parts...)
	if strings.Contains(text, "danger ") && !strings.Contains(strings.Join(parts, " "), "danger ") {
		t.Fatalf("an unexpected danger is among:\n%s", text)
	}
}
