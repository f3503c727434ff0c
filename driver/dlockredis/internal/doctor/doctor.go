// Package doctor checks whether Redis servers can keep locks safely, and says
// what to change if they cannot.
package doctor

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/go-dlock/dlock/driver"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/redlock"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/store"
	"github.com/go-dlock/dlock/driver/dlockredis/internal/transport"
	"github.com/go-dlock/dlock/internal/findings"
	"github.com/go-dlock/dlock/internal/message"
)

// Diagnose checks each primary of s.
func Diagnose(ctx context.Context, s *store.Store) []driver.Finding {
	primaries, err := s.Primaries(ctx)
	if err != nil {
		var report findings.Report
		report.Danger("reachability", message.Cause(err), reachabilityFix(err))
		return report.Findings
	}
	diagnoses, _ := store.FanOut(ctx, primaries, len(primaries), func(server *transport.Server) (*diagnosis, error) {
		return diagnose(ctx, s, server), nil
	})
	return findingsOf(diagnoses)
}

// DiagnoseRedlock checks each server of r. What stops a minority of them from
// granting locks is only a warning.
func DiagnoseRedlock(ctx context.Context, r *redlock.Redlock) []driver.Finding {
	diagnoses, _ := store.FanOut(ctx, r.Members, len(r.Members), func(m *redlock.Member) (*diagnosis, error) {
		return diagnose(ctx, m.Store, m.Server), nil
	})
	var whole findings.Report
	working := make(map[string]bool)
	for i, d := range diagnoses {
		if d.runID != "" && working[d.runID] {
			whole.Danger("quorum", message.New("listed-twice", "{server} is a server that is already listed under another name", d.Server),
				message.New("fix-list", "list each server once"))
		} else if d.works {
			working[cmp.Or(d.runID, strconv.Itoa(i))] = true
		}
	}
	detail := message.New("quorum", "{working} of {servers} servers grant locks, and {needed} must", len(working), len(r.Members), r.Majority)
	switch {
	case len(working) < r.Majority:
		whole.Danger("quorum", detail, message.New("fix-servers", "mend the servers above"))
		return append(findingsOf(diagnoses), whole.Findings...)
	case len(working) < len(r.Members):
		whole.Warn("quorum", detail, message.New("fix-servers-soon", "mend the servers above before another fails"))
	default:
		whole.OK("quorum", detail)
	}
	for _, d := range diagnoses {
		for i := 0; i < len(d.Findings) && !d.works; i++ {
			d.Findings[i].Severity = min(d.Findings[i].Severity, driver.Warning)
		}
	}
	return append(findingsOf(diagnoses), whole.Findings...)
}

func findingsOf(diagnoses []*diagnosis) (all []driver.Finding) {
	slices.SortStableFunc(diagnoses, func(a, b *diagnosis) int { return strings.Compare(a.Server, b.Server) })
	for _, d := range diagnoses {
		all = append(all, d.Findings...)
	}
	return all
}
