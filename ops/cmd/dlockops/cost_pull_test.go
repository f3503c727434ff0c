//go:build unix

package main

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/ops/internal/opstest"
)

// A reply is one step of a scripted cloud.
type reply struct {
	wants  []string // parts of the request: its method and URL, its authorisation, and its body
	status int
	header string // name:value
	body   string // in which SELF is the server's URL
	before func()
}

// scripted serves replies in order, and then refuses. It returns its URL, and when each request came.
func (u *user) scripted(replies ...reply) (url string, times func() []time.Time) {
	var mu sync.Mutex
	var came []time.Time
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		came = append(came, time.Now())
		step := reply{status: http.StatusForbidden, body: "{}"}
		if len(came) <= len(replies) {
			step = replies[len(came)-1]
		}
		mu.Unlock()
		body, _ := io.ReadAll(r.Body)
		request := fmt.Sprintln(r.Method, r.URL, r.Header.Get("Authorization"), string(body))
		for _, part := range step.wants {
			if !strings.Contains(request, part) {
				u.Errorf("%q is missing from: %s", part, request)
			}
		}
		if step.before != nil {
			step.before()
		}
		if name, value, found := strings.Cut(step.header, ":"); found {
			w.Header().Set(name, value)
		}
		w.WriteHeader(max(step.status, http.StatusOK))
		_, _ = io.WriteString(w, strings.ReplaceAll(step.body, "SELF", "https://"+r.Host))
	}))
	u.Cleanup(server.Close)
	u.set("SSL_CERT_FILE="+opstest.CertificateFile(u.T, server.Certificate()), "AZURE_ACCESS_TOKEN="+secret, "GOOGLE_OAUTH_ACCESS_TOKEN="+secret)
	u.set(opstest.AWSSettings(server.URL)...)
	return server.URL, func() []time.Time {
		mu.Lock()
		defer mu.Unlock()
		return came
	}
}

func pull(source string, more ...string) []string {
	return append([]string{"cost", "pull", "--dir", "bills", "--months", "1", "--from", source}, more...)
}

// pulled returns the only file in the directory.
func (u *user) pulled() (name string) {
	u.Helper()
	files, err := os.ReadDir(u.path("bills"))
	testenv.OK(u, err)
	testenv.Equal(u, fmt.Sprint("the number of ", files), len(files), 1)
	return "bills/" + files[0].Name()
}

func awsPage(amount, next string) string {
	return fmt.Sprintf(`{"NextPageToken":%q,"ResultsByTime":[{"TimePeriod":{"Start":"2026-01-02","End":"2026-01-03"},"Groups":[
		{"Keys":["=EC2","Usage"],"Metrics":{"UnblendedCost":{"Amount":%q,"Unit":"USD"},"AmortizedCost":{"Amount":"1E-7","Unit":"USD"}}},
		{"Keys":["Tax","Tax"],"Metrics":{"UnblendedCost":{"Amount":"-0.1","Unit":"USD"}}}]}]}`, next, amount)
}

func TestPullFromMoto(t *testing.T) {
	t.Parallel()
	u, moto := newUser(t), opstest.StartMoto(t)
	u.set(opstest.AWSSettings(moto)...)
	answer, err := http.Post(moto+"/moto-api/static/ce/cost-and-usage-results", "application/json", strings.NewReader(`{"results":[`+awsPage("12.3000000001", "")+`]}`))
	testenv.OK(t, err)
	testenv.OK(t, answer.Body.Close())
	testenv.Contains(t, u.run(0, pull("aws", "--months", "2")...).all, ".csv: 2 rows", "there are no charges for bills/aws-")
	testenv.Contains(t, u.read(u.pulled()), "2026-01-02T00:00:00Z,2026-01-03T00:00:00Z,12.3000000001,0.0000001,,USD,AWS,,,'=EC2,Usage,", "Tax,Tax,Tax")
	spend := u.report(u.pulled()).Currencies[0]
	testenv.Equal(t, "read back", fmt.Sprint(spend.Total, " ", spend.Services[0].Service), "12.2000000001 =EC2")
}

func TestPullFromAWSPagesBacksOffAndReplacesWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	u, throttled := newUser(t), reply{status: http.StatusBadRequest, body: `{"__type":"LimitExceededException"}`}
	_, _ = u.scripted(
		reply{wants: []string{`"Granularity":"DAILY"`, "UnblendedCost"}, body: awsPage("1", "more")}, throttled, reply{wants: []string{`"NextPageToken":"more"`}, body: awsPage("2", "")},
		reply{body: awsPage("5", "more")}, reply{status: http.StatusBadRequest, body: `{"__type":"AccessDeniedException"}`},
		reply{body: `{"ResultsByTime":[]}`},
		reply{body: awsPage("many", "")},
		reply{body: awsPage("7", "")})
	u.run(0, pull("aws")...)
	for _, cause := range []string{"AccessDeniedException", "reports no charges", `"many" for a number`} {
		testenv.Contains(t, u.run(1, pull("aws")...).all, "unchanged", cause)
		testenv.Equal(t, "the total after "+cause, u.report(u.pulled()).Currencies[0].Total.String(), "2.8")
	}
	u.run(0, pull("aws")...)
	testenv.Equal(t, "the new total", u.report(u.pulled()).Currencies[0].Total.String(), "6.9")
}

func azurePage(row, next string) string {
	return `{"properties":{"nextLink":` + next + `,"columns":[{"name":"Cost"},{"name":"UsageDate"},{"name":"ServiceName"},{"name":"ResourceId"},{"name":"Currency"}],"rows":[` + row + `]}}`
}

func TestPullFromAzureFollowsNextLinkAndWaitsAsTold(t *testing.T) {
	t.Parallel()
	const first, link = `[0.1000000000000000000001,20260102,"Storage","/vms/a","EUR"]`, `"SELF/next?$skiptoken=AQ"`
	const otherCharges = `[0.1,20260102,"Storage","Usage","EUR"],[30,20260102,"VMs","Purchase","EUR"],[-10,20260103,"VMs","Refund","EUR"]`
	u, asks := newUser(t), []string{"POST", "Bearer " + secret, `"type":"ActualCost"`, `"name":"ResourceId"`, `"values":["Usage"]`}
	url, times := u.scripted(
		reply{wants: append(asks, "/subscriptions/ABC/providers/Microsoft.CostManagement/query"), body: azurePage(first, link)},
		reply{status: http.StatusTooManyRequests, header: "x-ms-ratelimit-microsoft.costmanagement-qpu-retry-after:3"},
		reply{wants: append(asks, "$skiptoken=AQ"), body: azurePage(`[2.5e-7,20260103,"Storage",null,"EUR"]`, "null")},
		reply{wants: []string{`"name":"ChargeType","type":"Dimension"`}, body: strings.Replace(azurePage(otherCharges, "null"), "ResourceId", "ChargeType", 1)},
		reply{body: azurePage(first, link)}, reply{body: azurePage(first, "null")},
		reply{body: azurePage(first, `"https://127.0.0.1:0/next"`)},
		reply{status: http.StatusNoContent}, reply{status: http.StatusNoContent})
	args := pull("azure:/subscriptions/ABC", "--azure-endpoint", url)
	u.run(0, args...)
	testenv.Equal(t, "it waited as told", times()[2].Sub(times()[1]) >= 3*time.Second, true)
	for _, cause := range []string{"came twice", "another host", "reports no charges", "403"} {
		said := u.run(1, args...).all
		testenv.Contains(t, said, cause)
		lacks(t, said, secret)
	}
	testenv.Contains(t, u.pulled(), "azure-subscriptions-abc-")
	spend := u.report(u.pulled()).Currencies[0]
	testenv.Equal(t, "read back", fmt.Sprint(spend.Total, " ", spend.Currency, " ", spend.Providers[0].Provider), "20.1000002500000000000001 EUR Microsoft")
	testenv.Contains(t, u.read(u.pulled()), ",VMs,Purchase,", ",VMs,Credit,Refund,")
}

func bigQueryPage(cost, next string) string {
	var fields, cells []string
	row := map[string]string{
		"day": "2026-01-02", "account": "A", "project": "shop", "service": "Compute Engine", "type": "regular", "sku": "S", "description": "E2 Instance Core running in EMEA", "region": "europe-west1",
		"resource": "//compute/vm", "labels": `[{"key":"interruptible","value":"true"}]`, "unit": "hour", "currency": "JPY", "quantity": "24", "cost": cost,
	}
	for _, name := range slices.Sorted(maps.Keys(row)) {
		fields, cells = append(fields, `{"name":"`+name+`","type":"STRING"}`), append(cells, fmt.Sprintf(`{"v":%q}`, row[name]))
	}
	return fmt.Sprintf(`{"jobComplete":true,"jobReference":{"projectId":"books","jobId":"j"},"totalRows":"2","pageToken":%q,"schema":{"fields":[%s]},"rows":[{"f":[%s]}]}`,
		next, strings.Join(fields, ","), strings.Join(cells, ","))
}

func TestPullFromBigQueryPagesAndBacksOff(t *testing.T) {
	t.Parallel()
	u, throttled := newUser(t), reply{status: http.StatusForbidden, body: `{"error":{"code":403,"errors":[{"reason":"rateLimitExceeded"}]}}`}
	url, _ := u.scripted(
		throttled,
		reply{wants: []string{"/projects/books/queries", "Bearer " + secret, "FROM `books.billing.gcp_billing_export_resource_v1_A`", "global_name", "'%F'", `"name":"month"`}, body: bigQueryPage("100.123456789", "more")},
		throttled,
		reply{wants: []string{"pageToken=more"}, body: bigQueryPage("-0.000000009", "")})
	u.run(0, pull("gcp:books.billing.gcp_billing_export_resource_v1_A", "--gcp-endpoint", url+"/")...)
	r := u.report(u.pulled())
	testenv.Equal(t, "read back", fmt.Sprint(r.Currencies[0].Total, " ", r.Currencies[0].Currency, " ", r.Spot[0].Resource), "100.12345678 JPY //compute/vm")
}

func TestOnlyTheLeaderPullsAndAFailedRoundIsNotItsLast(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.withRedis()
	_, _ = u.scripted(reply{status: http.StatusForbidden}, reply{body: awsPage("1", "")})
	leader := u.start(pull("aws", "--every", "1s")...)
	testenv.OK(t, leader.AwaitOutput("unchanged"))
	follower := u.start(pull("aws", "--every", "1s")...)
	testenv.OK(t, follower.AwaitOutput("waiting for cost:aws:leader"))
	testenv.OK(t, leader.AwaitOutput("2 rows"))
	lacks(t, follower.Output.String(), "leading", "bills/")
	leader.Signal(t, syscall.SIGTERM)
	wantExit(t, leader, 0)
	testenv.OK(t, follower.AwaitOutput("leading cost:aws"))
}

func TestPullThatLosesItsLockWritesNothing(t *testing.T) {
	t.Parallel()
	u, asked, answer := newUser(t), make(chan struct{}), make(chan struct{})
	defer close(answer)
	redis := u.withRedis()
	_, _ = u.scripted(reply{body: awsPage("1", "more")}, reply{before: func() { close(asked); <-answer }})
	p := u.start(pull("aws")...)
	testenv.Receive(t, asked)
	revoke(t, redis, "cost:aws")
	wantExit(t, p, 1, "revoked")
	files, err := os.ReadDir(u.path("bills"))
	testenv.Equal(t, "files", fmt.Sprint(files, err), "[] <nil>")
}
