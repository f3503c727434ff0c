package dlockprom_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/internal/testenv/fakeclock"
	"github.com/go-dlock/dlock/internal/testenv/observetest"
	"github.com/go-dlock/dlock/observe/dlockprom"
)

func scrapeScene(t *testing.T, cfg *dlockprom.Config) (page string) {
	fakeclock.Test(t, func(t *testing.T) {
		store, registry := observetest.NewStore(), prometheus.NewPedanticRegistry()
		observer := dlockprom.New(store, cfg)
		testenv.OK(t, registry.Register(observer))
		observetest.Play(t.Context(), t, store, observer)
		response := httptest.NewRecorder()
		promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/", nil))
		page = response.Body.String()
	})
	return page
}

func TestMetricsDescribeTheScene(t *testing.T) {
	page := strings.ReplaceAll(scrapeScene(t, &dlockprom.Config{Group: observetest.Group}), `group="stock",kind="mutex"`, "…")
	testenv.Contains(t, page,
		`dlock_waits_total{…,outcome="acquired"} 2`, `dlock_waits_total{…,outcome="busy"} 1`, `dlock_waits_total{…,outcome="timeout"} 1`,
		`dlock_waits_total{…,outcome="deadlock"} 0`, `dlock_losses_total{cause="revoked",…} 1`, `dlock_losses_total{cause="expired",…} 0`,
		"dlock_wait_duration_seconds_sum{…} 1\n", "dlock_wait_duration_seconds_count{…} 4\n", "dlock_hold_duration_seconds_sum{…} 4\n",
		"dlock_waiters{…} 2\n", "dlock_holders{…} 1\n", "dlock_longest_wait_seconds{…} 2\n", "dlock_longest_hold_seconds{…} 3\n",
		`dlock_pool_connections{state="used"} 1`, `dlock_pool_connections{state="idle"} 2`, `dlock_pool_requests_total{result="hit"} 3`,
		`dlock_pool_requests_total{result="miss"} 4`, "dlock_pool_timeouts_total 5", "dlock_pool_wait_seconds_total 6")
}

func TestKeyIsNoLabelByDefault(t *testing.T) {
	page := scrapeScene(t, nil)
	testenv.Contains(t, page, `dlock_holders{group="all",kind="mutex"} 1`)
	testenv.Equal(t, "a key is shown", strings.Contains(page, "stock"), false)
}

func promtool(t *testing.T, input string, args ...string) {
	t.Helper()
	testenv.Require(t, "promtool")
	cmd := exec.CommandContext(t.Context(), "promtool", args...)
	cmd.Dir, cmd.Stdin = "../../configs", strings.NewReader(input)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("promtool %v: %v\n%s", args, err, output)
	}
}

func TestPromtoolAcceptsTheMetricsAndTheAlerts(t *testing.T) {
	promtool(t, scrapeScene(t, nil), "check", "metrics")
	promtool(t, "", "check", "rules", "--lint-fatal", "alerts.yml")
	promtool(t, "", "test", "rules", "alerts_test.yml")
}

func TestAlertsAndTheManualNameTheMetricsThatExist(t *testing.T) {
	page := scrapeScene(t, nil)
	alerts, err := os.ReadFile("../../configs/alerts.yml")
	testenv.OK(t, err)
	manual, err := os.ReadFile("../../docs/operations.md")
	testenv.OK(t, err)
	testenv.Contains(t, page, regexp.MustCompile(`dlock_\w+`).FindAllString(string(alerts)+string(manual), -1)...)
	for _, declared := range regexp.MustCompile(`# TYPE (\w+)`).FindAllStringSubmatch(page, -1) {
		testenv.Contains(t, string(manual), declared[1])
	}
}
