//go:build unix

package main

import (
	"fmt"
	"math"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/ops/internal/forecast"
	"github.com/go-dlock/dlock/ops/internal/opstest"
	"github.com/go-dlock/dlock/ops/internal/scale"
)

// dailySale is 1 core, but 5 in the hour of the day that begins three to four hours from now.
func dailySale(now time.Time) func(time.Time) float64 {
	return func(at time.Time) float64 {
		if at.UTC().Hour() == now.Add(4*time.Hour).UTC().Hour() {
			return 5
		}
		return 1
	}
}

func saleHistory(t *testing.T, days int) (url string) {
	var m opstest.Metrics
	now := time.Now().Truncate(time.Hour)
	for _, pod := range []string{"a", "b"} {
		m.Gauge("cores"+opstest.Labels("pod", pod), now.UTC().AddDate(0, 0, -days), now.Add(time.Hour), 5*time.Minute, dailySale(now))
	}
	return opstest.StartPrometheus(t, &m).URL
}

func TestForecastReadsMoreFromPrometheusThanOneQueryReturns(t *testing.T) {
	t.Parallel()
	u, args := newUser(t), []string{"forecast", "--prometheus", saleHistory(t, 45), "--horizon", "1d", "--format", "json", "--history", "40d", "--query"}
	r := decode[forecast.Result](t, u.run(0, append(args, "sum(cores)")...).stdout)
	testenv.Equal(t, "the result", fmt.Sprintln(r.Chosen, r.Used.Hours, r.Used.Missing, len(r.Forecast), forecast.Peak(r.Forecast).Value), "daily 960 0 24 10\n")
	for query, cause := range map[string]string{"cores": "several series", "nothing": "no values in the last 40d", "sum(": "parse error"} {
		testenv.Contains(t, u.run(1, append(args, query)...).all, cause)
	}
}

func TestForecastOfAFileInEachFormat(t *testing.T) {
	t.Parallel()
	u, start, rows := newUser(t), time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC), "\ufeffCPU of the shop\r\nTimestamp;Value\r\n"
	for hour := range 20 * 24 {
		if value := 40 + 25*math.Sin(float64(hour)*math.Pi/12) - float64(hour/24%7/5*15) + 3*math.Sin(float64(hour*hour)); hour/10 != 30 {
			rows += start.Add(time.Duration(hour)*time.Hour).Format("02.01.2006 15:04;") + strings.Replace(fmt.Sprintf("%.2f\r\n", value), ".", ",", 1)
		}
	}
	const name = "<b>cpu.csv"
	u.write(name, rows)
	printed := u.run(0, "forecast", "--csv", name, "--format", "json")
	testenv.Contains(t, printed.all, "training and backtesting: 0 of 11", `"chosen": "lstm"`, `"backtest": {`, `"time": "2026-03-22T00:00:00Z"`, `"upper": `, `"missing_hours": 10`)
	r := decode[forecast.Result](t, printed.stdout)
	testenv.Equal(t, "models and hours", fmt.Sprint(len(r.Backtest), len(r.Forecast)), "5 72")
	testenv.Contains(t, squeezed(u.run(0, "forecast", "--csv", name).stdout), fmt.Sprintf("Sun 2026-03-22 00:00 %.3f", r.Forecast[0].Value), fmt.Sprintf("weekly %.3f", r.Backtest["weekly"]), "Chosen: lstm")

	tab := opstest.OpenHTML(t, u.run(0, "forecast", "--csv", name, "--format", "html").stdout)
	tab.Await("tr.chosen", "lstm")
	testenv.Equal(t, "the source, three paths and no errors", tab.Text("main > p")+tab.Text(`:is(#history, #forecast, #band)[d^="M"]`)+tab.Errors.String(), name+"\n\n\n\n")
	tab.Photograph("forecast")
}

// scaler has a Deployment of 2 replicas, whose sale will need 4.
func scaler(t *testing.T) (u *user, cluster *opstest.Cluster, args []string) {
	u, cluster = newUser(t), opstest.StartCluster(t)
	cluster.Deploy(t, "web", 2)
	u.set("KUBECONFIG=" + cluster.Kubeconfig)
	return u, cluster, []string{"scale", "--prometheus", saleHistory(t, 10), "--query", "sum(cores)", "--threshold", "3", "--lead", "6h", "--target", "k8s://shop/web", "--max", "9"}
}

func TestScaleNeverGoesBelowWhatPresentDemandNeeds(t *testing.T) {
	u, cluster, now := newUser(t), opstest.StartCluster(t), time.Now()
	cluster.Deploy(t, "web", 2)
	u.set("KUBECONFIG=" + cluster.Kubeconfig)
	var m opstest.Metrics
	m.Gauge("cores", now.AddDate(0, 0, -10), now.Add(time.Hour), 5*time.Minute, func(at time.Time) float64 {
		return map[bool]float64{false: 7.5, true: 15}[now.Sub(at) < 10*time.Minute]
	})
	said := u.run(0, "scale", "--prometheus", opstest.StartPrometheus(t, &m).URL, "--query", "cores", "--threshold", "1", "--lead", "1h", "--target", "k8s://shop/web", "--max", "99",
		"--time-zone", "Asia/Kolkata").stdout
	testenv.Contains(t, said, "demand is 15 now", ":00 IST", "from 2 to 15")
}

func TestThreeCopiesScaleAsOne(t *testing.T) {
	u, cluster, args := scaler(t)
	wantDeployment := func(generation, replicas int) {
		t.Helper()
		testenv.Contains(t, cluster.Send(t, "GET "+opstest.Deployments+"/web", ""), fmt.Sprintf(`"generation":%d,`, generation), fmt.Sprintf(`"spec":{"replicas":%d,`, replicas))
	}
	testenv.Contains(t, u.run(0, args...).stdout, "the band peaks at 10 at", "that needs 4", "Would raise the replicas from 2 to 4")
	plan := decode[scale.Plan](t, u.run(0, append(args, "--lead", "1h", "--format", "json")...).stdout)
	testenv.Equal(t, "with the sale beyond the lead", fmt.Sprint(plan.Needed, plan.Desired, plan.Applied), "1 2 false")

	redis := u.withRedis()
	lease := hold(t, connect(t, redis.URL(), "operator").Mutex("scale:k8s://shop/web"))
	startCopies := func(more ...string) []*testenv.Process {
		return []*testenv.Process{u.start(append(args, more...)...), u.start(append(args, more...)...), u.start(append(args, more...)...)}
	}
	copies, said := startCopies("--apply"), ""
	for _, p := range copies {
		testenv.OK(t, p.AwaitOutput("waiting for scale:k8s://shop/web, which operator has held"))
	}
	wantDeployment(1, 2)
	testenv.OK(t, lease.Unlock())
	for _, p := range copies {
		wantExit(t, p, 0)
		said += p.Output.String()
	}
	testenv.Equal(t, "raised, and left", fmt.Sprint(strings.Count(said, "Raised"), strings.Count(said, "Left")), "1 2")
	wantDeployment(2, 4)

	copies = startCopies("--apply", "--every", "1s", "--threshold", "2")
	var leader *testenv.Process
	testenv.Await(t, "one has scaled", func() bool {
		for _, p := range copies {
			if p.Output.Count("Raised the replicas from 4 to 5") > 0 {
				leader = p
			}
		}
		return leader != nil
	})
	testenv.OK(t, leader.AwaitOutput("Left the replicas at 5"))
	count := func(text string) int {
		return copies[0].Output.Count(text) + copies[1].Output.Count(text) + copies[2].Output.Count(text)
	}
	testenv.Equal(t, "leaders", count("leading"), 1)
	leader.Signal(t, syscall.SIGTERM)
	wantExit(t, leader, 0)
	cluster.Send(t, "PATCH "+opstest.Deployments+"/web", `{"spec":{"replicas":1}}`)
	testenv.Await(t, "another has taken over", func() bool { return count("Raised the replicas from 1 to 5") == 1 })
	wantDeployment(5, 5)
}
