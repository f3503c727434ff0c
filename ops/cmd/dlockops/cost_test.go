//go:build unix

package main

import (
	"encoding/csv"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/ops/internal/cost"
	"github.com/go-dlock/dlock/ops/internal/opstest"
)

const focusHeader = "BillingPeriodStart,ChargePeriodStart,ChargePeriodEnd,BillingCurrency,ProviderName,ServiceName,BilledCost," +
	"ResourceId,ChargeCategory,PricingCategory,PricingQuantity,SkuId,ChargeDescription,RegionId,Tags\n"

// billed returns a row for the whole of a month of 2026. Its cells go from BillingCurrency on.
func billed(month time.Month, cells ...string) string {
	from := time.Date(2026, month, 1, 0, 0, 0, 0, time.UTC)
	row := make([]string, strings.Count(focusHeader, ",")+1)
	copy(row, append([]string{from.Format(time.RFC3339), from.Format(time.RFC3339), from.AddDate(0, 1, 0).Format(time.RFC3339)}, cells...))
	var text strings.Builder
	_ = csv.NewWriter(&text).WriteAll([][]string{row})
	return text.String()
}

func (u *user) report(args ...string) cost.Report {
	u.Helper()
	return decode[cost.Report](u.T, u.run(0, append([]string{"cost", "report", "--format", "json", "--bill"}, args...)...).stdout)
}

func TestSpendIsExactAndCurrenciesStayApart(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("a.csv", focusHeader+billed(1, "USD", "AWS", "EC2", "0.1")+billed(1, "usd", "AWS", "EC2", "0.2")+billed(1, "USD", "AWS", "S3", "1000000000.00000000001")+billed(2, "USD", "AWS", "EC2", "0.45"))
	u.write("b.csv", focusHeader+billed(2, "EUR", "Microsoft", "VMs", "7")+billed(2, "USD", "Google Cloud", "NULL", "-0.05")+
		strings.Replace(billed(4, "USD", "AWS", "EC2", "1E-3"), "Z,2026-04-01", "Z,2026-02-01", 1))

	printed := u.run(0, "cost", "report", "--focus", "a.csv", "b.csv", "--format", "json").stdout
	testenv.Contains(t, printed, `"total": "7"`, `"total": "1000000000.70100000001"`, `"change_percent": "50"`)
	testenv.Equal(t, "as CSV", u.run(0, "cost", "report", "--focus", "a.csv", "--focus", "b.csv", "--format", "csv").stdout, `kind,currency,month,provider,service,resource,amount,change,saving,evidence,command
spend,EUR,2026-02,Microsoft,VMs,,7,,,,
spend,USD,2026-01,AWS,S3,,1000000000.00000000001,,,,
spend,USD,2026-01,AWS,EC2,,0.3,,,,
spend,USD,2026-02,AWS,EC2,,0.45,0.15,,,
spend,USD,2026-02,AWS,S3,,0,-1000000000.00000000001,,,
spend,USD,2026-02,Google Cloud,(none),,-0.05,-0.05,,,
spend,USD,2026-04,AWS,EC2,,0.001,,,,
`)
	testenv.Contains(t, squeezed(u.run(0, "cost", "report", "--focus", "a.csv", "b.csv").stdout), "Total: 7 EUR", "Google Cloud -0.05", "2026-02 0.4 -999999999.90000000001 -100", "AWS EC2 0.751", "not looked for")
	testenv.Equal(t, "February by the charges' dates", u.report("a.csv", "b.csv", "--month-of", "charge").Currencies[1].Months[1].Amount.String(), "0.401")

	u.write("east.csv", focusHeader+strings.Replace(billed(9, "CNY", "Alibaba", "ECS", "1"), "Z", "+08:00", 3))
	testenv.Equal(t, "a month that starts at +08:00", u.report("east.csv").Currencies[0].Months[0].Month, "2026-09")

	u.write("bare.csv", focusHeader)
	u.write("blank.csv", focusHeader+billed(1, "", "AWS", "EC2", "1"))
	u.write("null.csv", focusHeader+billed(1, "USD", "AWS", "EC2", "NULL"))
	for files, cause := range map[string]string{"a.csv ./a.csv": "count it twice", "bare.csv": "no rows", "blank.csv": "blank.csv:2: the row has no currency", "a.csv null.csv": "null.csv:2: BilledCost", "gone.csv": "no such file"} {
		printed := u.run(1, strings.Fields("cost report --focus "+files)...)
		testenv.Contains(t, printed.all, cause)
		testenv.Equal(t, "a partial report", printed.stdout, "")
	}
}

const hostile = `=cmd|' /C calc'!A0 <b>"$(touch pwned)"`

func machine(month time.Month, id, cost, pricing, tags string) string {
	return billed(month, "USD", "AWS", "EC2", cost, "arn:aws:ec2:eu-west-1:1:instance/"+id, "Usage", pricing, "720", "SKU1", "$0.1 per On Demand Linux m5.large Instance Hour", "eu-west-1", tags)
}

func newSaver(t *testing.T) *user {
	const interruptible = `{"Interruptible":true}`
	u := newUser(t)
	u.write("bill.csv", focusHeader+
		machine(1, "i-idle", "50", "Standard", "")+machine(2, "i-idle", "72", "Standard", interruptible)+machine(2, "i-idle", "0.5", "Standard", "")+
		billed(2, "USD", "AWS", "EC2", "9", "arn:aws:ec2:eu-west-1:1:instance/i-idle", "Tax")+
		machine(2, "i-nightly", "72", "Standard", `{"interruptible":"false"}`)+machine(1, "i-gone", "72", "Standard", interruptible)+machine(2, "i-new", "72", "Standard", "")+
		machine(2, "i-batch", "72", "Standard", fmt.Sprintf(`{"user:interruptible":"yes","aws:autoscaling:groupName":%q,"aws:ec2launchtemplate:id":"lt-1"}`, hostile))+
		machine(1, "i-untagged", "72", "Standard", interruptible)+machine(2, "i-untagged", "72", "Standard", "")+machine(2, "i-spot", "30", "Dynamic", interruptible)+
		billed(2, "EUR", "Microsoft", hostile, "10", "/groups/a/vms/web")+billed(2, "EUR", "Microsoft", "VMs", "20", "/groups/b/vms/web")+billed(2, "EUR", "Microsoft", hostile, "30", "/Groups/C/vms/db")+
		billed(2, "USD", "Google Cloud", "GKE", "40", "pod", "Usage", "", "100", "SKU2", "E2 Instance Core running in EMEA", "", `{"interruptible":"true","k8s-namespace":"shop","k8s-workload-name":"web"}`)+
		strings.Replace(billed(3, "USD", "Google Cloud", "GKE", "1", "pod", "Usage", "", "2", "SKU2", "E2 Instance Core running in EMEA", "", `{"interruptible":"true","k8s-namespace":"shop","k8s-workload-name":"web"}`), "2026-04-01", "2026-03-02", 1))
	u.write("prices.csv", "Instance type;Region;Spot price;Currency\nm5.large;eu-west-1;0,035;USD\nm5.large;;0,05;USD\nsku2;;0,1;USD\nsku2;;0,01;EUR\n")
	u.write("cpu.csv", "Resource ID,Timestamp,Utilization\ni-idle,2026-02-01,1\ni-idle,2026-02-14,3\ni-nightly,2026-02-01,0\ni-nightly,2026-02-02,0\ni-nightly,2026-02-03,5\ni-new,2026-02-27,0\n"+
		"i-gone,2026-01-01,0\ni-gone,2026-01-09,0\nweb,2026-02-01,0\nweb,2026-02-09,0\n/groups/c/VMs/db,2026-02-01,2\n/groups/c/VMs/db,2026-02-09,2\ni-typo,2026-02-01,0\ni-idle,2026-02-20,NaN\n")
	return u
}

func savings(list []cost.Saving) (text string) {
	for _, s := range list {
		text += fmt.Sprintf("%s %s %s; ", s.Resource[strings.LastIndex(s.Resource, "/")+1:], s.Month, s.Estimate())
	}
	return text
}

var withSavings = []string{"bill.csv", "--utilization", "cpu.csv", "--spot-prices", "prices.csv"}

func TestIdleResourcesAndSpotCandidatesComeWithTheirEvidence(t *testing.T) {
	t.Parallel()
	u := newSaver(t)
	r := u.report(withSavings...)
	testenv.Equal(t, "idle", savings(r.Idle), "db 2026-02 30.00 EUR; i-idle 2026-02 72.50 USD; ")
	testenv.Equal(t, "Spot", savings(r.Spot), "i-batch 2026-02 46.80 USD; pod 2026-02 30.00 USD; ")
	testenv.Equal(t, "evidence", r.Idle[1].Evidence+"\n"+r.Spot[0].Evidence, "utilisation peaked at 3% and averaged 2% over 2 samples from 2026-02-01 to 2026-02-14, and it cost 72.5 USD in 2026-02\n"+
		"tagged interruptible; 720 units cost 72 USD on demand in 2026-02, and would cost 25.2 on Spot")
	testenv.Contains(t, strings.Join(r.Notes, "\n"), "i-gone: not used, since it is no longer billed", "runs on demand: arn:aws:ec2:eu-west-1:1:instance/i-gone and 1 more", "i-typo: not used, since the bills have no such resource", "web: not judged, since several", "i-new: not judged, since measured for under a day")
	testenv.Equal(t, "under another tag", savings(u.report("bill.csv", "--spot-tag", "K8s-Namespace=Shop").Spot), "pod 2026-02 unknown; ")

	u.write("fractions.csv", "id,cpu\ni-idle,0.02\ni-nightly,0.9\n")
	testenv.Contains(t, u.run(1, "cost", "report", "--focus", "bill.csv", "--utilisation", "fractions.csv").all, "give --utilisation-unit")
	testenv.Equal(t, "idle by fractions", savings(u.report("bill.csv", "--utilisation", "fractions.csv", "--utilisation-unit", "fraction").Idle), "i-idle 2026-02 72.50 USD; ")
	u.write("prices.csv", "SkuId,SpotPrice\nSKU1,0.01\n")
	testenv.Contains(t, u.run(1, append([]string{"cost", "report", "--focus"}, withSavings...)...).all, "each Spot price needs a Currency")
}

func TestUtilisationComesFromPrometheus(t *testing.T) {
	t.Parallel()
	var m opstest.Metrics
	now := time.Now()
	m.Gauge(`cpu{instance_id="i-idle"}`, now.Add(-10*24*time.Hour), now, 5*time.Minute, func(time.Time) float64 { return 2 })
	m.Gauge(`cpu{instance_id="i-nightly"}`, now.Add(-10*24*time.Hour), now, 5*time.Minute, dailySale(now))
	u, args := newSaver(t), []string{"bill.csv", "--prometheus", opstest.StartPrometheus(t, &m).URL, "--query", "cpu"}
	args = append(args, "--resource-label", "instance_id")
	testenv.Contains(t, strings.Join(u.report(args...).Notes, " "), "i-idle and 1 more: not judged, since it is from other months")
	month := now.UTC().AddDate(0, 0, -5)
	u.write("bill.csv", focusHeader+machine(time.Month(12*(month.Year()-2026))+month.Month(), "i-idle", "72", "Standard", ""))
	testenv.Equal(t, "idle", savings(u.report(args...).Idle), "i-idle "+month.Format("2006-01")+" 72.00 USD; ")
	args = args[:len(args)-2]
	testenv.Contains(t, u.run(1, append([]string{"cost", "report", "--focus"}, args...)...).all, "has no label resource_id")
}

func TestTextOfABillStaysText(t *testing.T) {
	t.Parallel()
	u, args := newSaver(t), append([]string{"cost", "report", "--focus"}, withSavings...)
	rows, err := csv.NewReader(strings.NewReader(u.run(0, append(args, "--format", "csv")...).stdout)).ReadAll()
	testenv.OK(t, err)
	testenv.Equal(t, "in CSV", rows[1][4], "'"+hostile)

	tab := opstest.OpenHTML(t, u.run(0, append(args, "--format", "html")...).stdout)
	tab.Await("h2", "Idle resources: 2, to save about 30.00 EUR and 72.50 USD a month")
	testenv.Equal(t, "spend comes first", strings.HasPrefix(tab.Text("h2"), "By provider"), true)
	testenv.Contains(t, tab.Text("td"), "\n"+hostile+"\n")
	testenv.Equal(t, "markup and errors", tab.Text("main b")+tab.Errors.String(), "")
	tab.Photograph("cost")
}

// arguments returns what a shell makes of a printed change.
func (u *user) arguments(change string) ([]string, error) {
	cmd := exec.Command("sh", "-c", `printf '%s\n' `+change)
	cmd.Dir = u.dir
	words, err := cmd.Output()
	return strings.Split(strings.TrimSpace(string(words)), "\n"), err
}

func TestPrintedChangesSayWhatTheyMean(t *testing.T) {
	t.Parallel()
	u := newSaver(t)
	spot := u.report(withSavings...).Spot
	words, err := u.arguments(spot[0].Change)
	testenv.OK(t, err)
	testenv.Equal(t, "the group", words[4], hostile)
	testenv.Contains(t, words[6], "{LaunchTemplateId=lt-1}", "OnDemandPercentageAboveBaseCapacity=0")
	_, err = u.arguments(u.report("bill.csv").Spot[1].Change) // of i-idle
	testenv.Equal(t, "it runs with no group named", err == nil, false)

	cluster := opstest.StartCluster(t)
	cluster.Deploy(t, "web", 1)
	for provider, selector := range map[string]string{"Google Cloud": `gke-spot":"true"`, "Microsoft": `scalesetpriority":"spot"`, "Amazon Web Services": `capacityType":"SPOT"`} {
		u.write("other.csv", strings.ReplaceAll(u.read("bill.csv"), "Google Cloud,GKE", provider+" ,GKE"))
		words, err = u.arguments(u.report("other.csv", "--spot-tag", "k8s-namespace=shop").Spot[0].Change)
		testenv.OK(t, err)
		testenv.Equal(t, "the command", strings.Join(words[:7], " "), "kubectl --namespace shop patch deployment web --patch")
		testenv.Contains(t, cluster.Send(t, "PATCH "+opstest.Deployments+"/web", words[7]), selector)
	}
}
