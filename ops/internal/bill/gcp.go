package bill

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/go-dlock/dlock/ops/internal/sheet"
)

// Credits are required, since a total without them would be too high.
var gcpColumns = [][]string{{"usage_start_time"}, {"cost"}, {"credits"}, {"currency"}, {"service.description", "service"}}

// gcp is the table of the billing export to BigQuery, standard or detailed.
type gcp struct {
	*sheet.Reader
	cost, credits, currency, start, end, kind, labels                       sheet.Column
	service, project, month, resource, name, sku, description, region, zone field
}

func openGCP(r *sheet.Reader) layout {
	return gcp{
		Reader: r, cost: r.Find("cost"), credits: r.Find("credits"), currency: r.Find("currency"),
		start: r.Find("usage_start_time"), end: r.Find("usage_end_time"), kind: r.Find("cost_type"), labels: r.Find("labels"),
		service: findField(r, "service.description"), project: findField(r, "project.id"), month: findField(r, "invoice.month"),
		resource: findField(r, "resource.global_name"), name: findField(r, "resource.name"), sku: findField(r, "sku.id"),
		description: findField(r, "sku.description"), region: findField(r, "location.region"), zone: findField(r, "location.zone"),
	}
}

func (g gcp) charge() Charge {
	r := g.Reader
	c := Charge{
		Amount: g.Number(g.cost), Currency: g.Text(g.currency), Provider: "Google Cloud", Service: g.service.text(r), Account: g.project.text(r),
		Start: g.Time(g.start), End: optionalTime(r, g.end), IsUsage: cmp.Or(g.Text(g.kind), "regular") == "regular",
		Resource: cmp.Or(g.resource.text(r), g.name.text(r)), Name: g.name.text(r), SKU: g.sku.text(r), Description: g.description.text(r), Region: g.region.text(r), Zone: g.zone.text(r),
	}
	if month := g.month.text(r); month != "" {
		var err error
		c.Period, err = time.Parse("200601", month)
		if err != nil {
			g.Fail(fmt.Errorf("invoice.month %.20q is not such as 202601", month))
		}
	}
	for _, credit := range list(r, g.credits) {
		amount, err := decimal.NewFromString(string(credit["amount"]))
		if err != nil || amount.Exponent() < -400 || amount.Exponent() > 400 {
			g.Fail(fmt.Errorf("a credit's amount %.60q is not a number", credit["amount"]))
			break
		}
		c.Amount = c.Amount.Add(amount)
		if strings.HasPrefix(string(credit["type"]), "COMMITTED_USAGE_DISCOUNT") {
			c.Pricing = Committed
		}
	}
	return c
}

func (g gcp) tags() map[string]string { return object(g.Reader, g.labels) }

func (gcp) machine() string { return "" }
