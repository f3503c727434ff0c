package billing

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"time"

	"cloud.google.com/go/bigquery"
	"golang.org/x/oauth2"
	"google.golang.org/api/iterator"
	"google.golang.org/api/option"
)

// An export is the table to which Cloud Billing writes. The client library pages, and backs off on rateLimitExceeded.
type export struct{ project, dataset, table, endpoint string }

// A table's name cannot be a parameter, so nothing that could end its quotes may pass.
var tableName = regexp.MustCompile(`^([a-z][a-z0-9-]*)[.:](\w+)\.([\w-]+)$`)

func parseExport(table, endpoint string) (Source, error) {
	parts := tableName.FindStringSubmatch(table)
	if parts == nil {
		return nil, errors.New("--from wants gcp:PROJECT.DATASET.TABLE")
	}
	return export{parts[1], parts[2], parts[3], endpoint}, nil
}

func (e export) Name() string { return fileName("gcp", e.project+"."+e.dataset+"."+e.table) }

//go:embed export.sql
var exportQuery string

type exportRow struct {
	Day, Account, Project, Service, Type, SKU, Description, Region, Resource, Labels, Unit, Currency, Quantity, Cost string
}

var gcpCategories = map[string]string{"regular": "Usage", "tax": "Tax"}

func (e export) read(ctx context.Context, month time.Time, emit func(charge) error) error {
	var opts []option.ClientOption
	if e.endpoint != "" {
		opts = append(opts, option.WithEndpoint(e.endpoint))
	}
	if token := strings.TrimSpace(os.Getenv("GOOGLE_OAUTH_ACCESS_TOKEN")); token != "" {
		opts = append(opts, option.WithTokenSource(oauth2.StaticTokenSource(&oauth2.Token{AccessToken: token})))
	}
	client, err := bigquery.NewClient(ctx, e.project, opts...)
	if err != nil {
		return err
	}
	defer client.Close()

	resource := "''"
	if strings.HasPrefix(e.table, "gcp_billing_export_resource_") { // only the detailed export has them
		resource = "IFNULL(t.resource.global_name, '')"
	}
	query := client.Query(fmt.Sprintf(exportQuery, resource, e.project+"."+e.dataset+"."+e.table))
	query.Parameters = []bigquery.QueryParameter{{Name: "month", Value: month.Format("200601")}}
	rows, err := query.Read(ctx)
	for err == nil {
		var row exportRow
		err = rows.Next(&row)
		if err == nil {
			err = row.emit(emit)
		}
	}
	if errors.Is(err, iterator.Done) {
		return nil
	}
	return err
}

func (r exportRow) emit(emit func(charge) error) (err error) {
	c := charge{
		billed: r.Cost, currency: r.Currency, provider: "Google Cloud", account: r.Account, subAccount: r.Project,
		service: r.Service, category: cmp.Or(gcpCategories[r.Type], "Adjustment"), description: r.Description,
		region: r.Region, resource: r.Resource, sku: r.SKU, quantity: r.Quantity, unit: r.Unit,
	}
	c.day, err = time.Parse(time.DateOnly, r.Day)
	if err != nil {
		return err
	}
	var labels []struct{ Key, Value string }
	if err := json.Unmarshal([]byte(r.Labels), &labels); err != nil {
		return fmt.Errorf("a row's labels: %w", err)
	}
	if len(labels) > 0 {
		tags := make(map[string]string)
		for _, label := range labels {
			tags[label.Key] = label.Value
		}
		text, _ := json.Marshal(tags) // strings cannot fail
		c.tags = string(text)
	}
	return emit(c)
}
