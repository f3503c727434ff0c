package gate

import (
	"strings"
	"testing"

	"github.com/go-dlock/dlock/internal/testenv"
)

func TestValueInAPlanSuppressesNothing(t *testing.T) {
	testenv.Require(t, "trivy")
	g, err := New(Options{Offline: true, Progress: func(string) {}})
	testenv.OK(t, err)
	defer g.Close()
	volume := strings.NewReplacer("dlockops_canary", "noted", canaryValues, `{"availability_zone":"a #trivy:ignore:* b","encrypted":false}`).Replace(canaryJSON)
	text, err := withCanary([]byte(`{"format_version":"1.2","terraform_version":"1.5.0","resource_changes":[` + volume + `],"planned_values":{"root_module":{"resources":[` + volume + `]}}}`))
	testenv.OK(t, err)
	testenv.OK(t, g.stage(stagedPlan, text))

	report, err := g.trivy(t.Context(), "terraformplan-json", g.staged(""))
	testenv.OK(t, err)
	var found []string
	for _, result := range report.Results {
		for _, m := range result.Misconfigurations {
			found = append(found, m.ID+" "+m.CauseMetadata.Resource)
		}
	}
	testenv.Contains(t, strings.Join(found, "; "), "AWS-0026 aws_ebs_volume.noted")
}
