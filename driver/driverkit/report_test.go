package driverkit_test

import (
	"testing"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/driverkit"
	"github.com/go-dlock/dlock/internal/testenv"
)

func TestReportKeepsABackendsOwnWordsAndGivesCodesToOurs(t *testing.T) {
	r := driverkit.Report{Server: "a"}
	r.Danger("disk", "it is {full}", "free some")
	r.Rehearsed(0)
	testenv.Equal(t, "its own", r.Findings[0], driver.Finding{Server: "a", Check: "disk", Severity: driver.Danger, Detail: "it is {full}", Fix: "free some"})
	testenv.Equal(t, "ours", r.Findings[3], driver.Finding{Server: "a", Check: "hand-over", Detail: "a waiter entered 0.0 ms after the release", Code: "handed-over", Values: "ms=0.0"})
}
