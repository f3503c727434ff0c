package billing

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	costs "github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/costmanagement/armcostmanagement/v2"
)

// costManagement uses the SDK's pipeline and models. Its QueryClient cannot follow nextLink, and makes amounts floats.
type costManagement struct{ scope, endpoint string }

var isScope = regexp.MustCompile(`(?i)^(subscriptions|providers)(/[\pL\w.():-]+)+$`).MatchString

func parseAzure(scope, endpoint string) (Source, error) {
	scope = strings.Trim(scope, "/")
	if !isScope(scope) {
		return nil, errors.New("--from wants a scope after azure:, such as subscriptions/ID")
	}
	return costManagement{scope, strings.TrimRight(cmp.Or(endpoint, "https://management.azure.com"), "/")}, nil
}

func (m costManagement) Name() string { return fileName("azure", strings.ToLower(m.scope)) }

// query groups by service and one more dimension, which is all that the API allows. By resource, it asks only for usage.
func query(month time.Time, second string) costs.QueryDefinition {
	dimension := func(name string) *costs.QueryGrouping {
		return &costs.QueryGrouping{Type: new(costs.QueryColumnTypeDimension), Name: &name}
	}
	var filter *costs.QueryFilter
	if second == byResource {
		filter = &costs.QueryFilter{Dimensions: &costs.QueryComparisonExpression{Name: new(byChargeType), Operator: new(costs.QueryOperatorTypeIn), Values: []*string{new("Usage")}}}
	}
	return costs.QueryDefinition{
		Type: new(costs.ExportTypeActualCost), Timeframe: new(costs.TimeframeTypeCustom),
		TimePeriod: &costs.QueryTimePeriod{From: &month, To: new(month.AddDate(0, 1, 0).Add(-time.Second))},
		Dataset: &costs.QueryDataset{
			Filter:      filter,
			Granularity: new(costs.GranularityTypeDaily),
			Aggregation: map[string]*costs.QueryAggregation{"totalCost": {Name: new("Cost"), Function: new(costs.FunctionTypeSum)}},
			Grouping:    []*costs.QueryGrouping{dimension("ServiceName"), dimension(second)},
		},
	}
}

type azurePage struct {
	Properties struct {
		NextLink string
		Columns  []struct{ Name string }
		Rows     [][]verbatim
	}
}

// verbatim is a string's value, or a number's own digits.
type verbatim string

func (v *verbatim) UnmarshalJSON(text []byte) error {
	if text[0] == '"' || text[0] == 'n' {
		return json.Unmarshal(text, (*string)(v))
	}
	*v = verbatim(text)
	return nil
}

const byResource, byChargeType = "ResourceId", "ChargeType"

var azureCategories = map[string]string{"Purchase": "Purchase", "Refund": "Credit", "Tax": "Tax", "RoundingAdjustment": "Adjustment"}

func (m costManagement) read(ctx context.Context, month time.Time, emit func(charge) error) error {
	pipeline, err := m.connect()
	if err != nil {
		return err
	} else if !strings.HasPrefix(strings.ToLower(m.scope), "subscriptions/") { // wider scopes refuse to group by resource
		return m.readPages(ctx, pipeline, query(month, byChargeType), emit)
	}
	if err := m.readPages(ctx, pipeline, query(month, byResource), emit); err != nil {
		return err
	}
	return m.readPages(ctx, pipeline, query(month, byChargeType), func(c charge) error {
		if c.description == "Usage" {
			return nil
		}
		return emit(c)
	})
}

func (m costManagement) readPages(ctx context.Context, pipeline runtime.Pipeline, asked costs.QueryDefinition, emit func(charge) error) error {
	seen := make(map[charge]bool)
	for link := m.endpoint + "/" + m.scope + "/providers/Microsoft.CostManagement/query?api-version=2023-11-01"; link != ""; {
		page, err := m.fetch(ctx, pipeline, link, asked)
		if err != nil {
			return err
		}
		for _, row := range page.Properties.Rows {
			cells := make(map[string]string)
			for i, column := range page.Properties.Columns[:min(len(row), len(page.Properties.Columns))] {
				cells[strings.ToLower(column.Name)] = string(row[i])
			}
			c := charge{
				currency: cells["currency"], provider: "Microsoft", subAccount: "/" + m.scope, service: cells["servicename"], resource: cells["resourceid"],
				category: cmp.Or(azureCategories[cells["chargetype"]], "Usage"), description: cells["chargetype"],
			}
			c.day, err = time.Parse("20060102", cells["usagedate"])
			if err != nil {
				return fmt.Errorf("a row's UsageDate: %w", err)
			} else if seen[c] {
				return errors.New("a row came twice, so the data changed between pages; pull again")
			}
			seen[c], c.billed = true, cmp.Or(cells["cost"], cells["pretaxcost"], cells["totalcost"])
			if err := emit(c); err != nil {
				return err
			}
		}
		link = page.Properties.NextLink
	}
	return nil
}

// fetch posts the query for every page, as nextLink needs.
func (m costManagement) fetch(ctx context.Context, pipeline runtime.Pipeline, link string, asked costs.QueryDefinition) (page azurePage, _ error) {
	if !strings.HasPrefix(strings.Replace(link, ":443/", "/", 1), m.endpoint+"/") {
		return page, errors.New("the next page is on another host, which must not get the token")
	}
	request, err := runtime.NewRequest(ctx, http.MethodPost, link)
	if err != nil {
		return page, err
	}
	if err := runtime.MarshalAsJSON(request, asked); err != nil {
		return page, err
	}
	answer, err := pipeline.Do(request)
	if err != nil {
		return page, err
	}
	defer answer.Body.Close()
	if !runtime.HasStatusCode(answer, http.StatusOK, http.StatusNoContent) {
		return page, runtime.NewResponseError(answer)
	}
	return page, runtime.UnmarshalAsJSON(answer, &page)
}

func (m costManagement) connect() (pipeline runtime.Pipeline, err error) {
	var credential azcore.TokenCredential = givenToken(strings.TrimSpace(os.Getenv("AZURE_ACCESS_TOKEN")))
	if credential == givenToken("") {
		credential, err = azidentity.NewDefaultAzureCredential(nil)
		if err != nil {
			return pipeline, err
		}
	}
	client, err := arm.NewClient("dlockops", "v1.0.0", credential, &arm.ClientOptions{DisableRPRegistration: true, ClientOptions: policy.ClientOptions{
		Cloud:            cloud.Configuration{Services: map[cloud.ServiceName]cloud.ServiceConfiguration{cloud.ResourceManager: {Endpoint: m.endpoint, Audience: m.endpoint}}},
		Retry:            policy.RetryOptions{MaxRetries: 8, MaxRetryDelay: 10 * time.Minute},
		PerRetryPolicies: []policy.Policy{longestWait{}},
	}})
	if err != nil {
		return pipeline, err
	}
	return client.Pipeline(), nil
}

type givenToken string

func (t givenToken) GetToken(context.Context, policy.TokenRequestOptions) (azcore.AccessToken, error) {
	return azcore.AccessToken{Token: string(t), ExpiresOn: time.Now().Add(time.Hour)}, nil
}

// longestWait tells the SDK's retries of Cost Management's own headers, of which each quota has one.
type longestWait struct{}

func (longestWait) Do(request *policy.Request) (*http.Response, error) {
	answer, err := request.Next()
	if err != nil || answer.StatusCode != http.StatusTooManyRequests {
		return answer, err
	}
	longest := 0
	for name, values := range answer.Header {
		if seconds, err := strconv.Atoi(values[0]); err == nil && strings.HasSuffix(name, "Retry-After") {
			longest = max(longest, seconds)
		}
	}
	if longest > 0 {
		answer.Header.Set("Retry-After", strconv.Itoa(longest))
	}
	return answer, nil
}
