package bill

import (
	"cmp"
	"maps"
	"regexp"
	"strings"

	"github.com/go-dlock/dlock/ops/internal/sheet"
)

// Names match whatever their case and punctuation, so these are also those of Parquet and of version 2.0, such as line_item_unblended_cost.
var awsColumns = [][]string{
	{"lineItem/UnblendedCost"}, {"lineItem/CurrencyCode"}, {"lineItem/ProductCode", "product/ProductName"}, {"bill/BillingPeriodStartDate", "lineItem/UsageStartDate"},
}

// aws is the Cost and Usage Report.
type aws struct {
	*sheet.Reader
	cost, net, currency, code, account, period, start, end, kind sheet.Column
	resource, sku, description, usageType, region, zone, tagged  sheet.Column

	product    field
	products   map[string]string       // by their codes, since version 2.0 has each name in JSON
	tagColumns map[string]sheet.Column // the legacy report has one for each tag
}

var tagColumn = regexp.MustCompile(`(?i)^resource[_ ]?tags[/_](.+)`)

func openAWS(r *sheet.Reader) layout {
	a := aws{
		Reader: r, cost: r.Find("lineItem/UnblendedCost"), net: r.Find("lineItem/NetUnblendedCost"), currency: r.Find("lineItem/CurrencyCode"),
		code: r.Find("lineItem/ProductCode"), account: r.Find("lineItem/UsageAccountId"), period: r.Find("bill/BillingPeriodStartDate"),
		start: r.Find("lineItem/UsageStartDate"), end: r.Find("lineItem/UsageEndDate"), kind: r.Find("lineItem/LineItemType"),
		resource: r.Find("lineItem/ResourceId"), sku: r.Find("product/sku"), description: r.Find("lineItem/LineItemDescription"), usageType: r.Find("lineItem/UsageType"),
		region: r.Find("product/regionCode", "product/region"), zone: r.Find("lineItem/AvailabilityZone"), tagged: r.Find("resource_tags"),
		product: findField(r, "product.product_name"), products: make(map[string]string), tagColumns: make(map[string]sheet.Column),
	}
	for i, name := range r.Header {
		if found := tagColumn.FindStringSubmatch(strings.TrimSpace(name)); found != nil {
			a.tagColumns[strings.ToLower(found[1])] = sheet.Column(i)
		}
	}
	return a
}

func (a aws) charge() Charge {
	c := Charge{
		Amount: a.Number(a.cost), Currency: a.Text(a.currency), Provider: "AWS", Service: a.service(), Account: a.Text(a.account),
		Period: optionalTime(a.Reader, a.period), Start: optionalTime(a.Reader, a.start), End: optionalTime(a.Reader, a.end),
		Resource: a.Text(a.resource), SKU: a.Text(a.sku), Description: a.Text(a.description), Region: a.Text(a.region), Zone: a.Text(a.zone),
	}
	if a.HasValue(a.net) {
		c.Discount = c.Amount.Sub(a.Number(a.net))
	}
	switch strings.ToLower(a.Text(a.kind)) {
	case "", "usage":
		c.IsUsage = true
	case "discountedusage", "savingsplancoveredusage": // the latter has the on-demand cost, which another row takes back
		c.IsUsage, c.Pricing = true, Committed
	}
	if strings.Contains(a.Text(a.usageType), "SpotUsage") {
		c.Pricing = Other
	}
	return c
}

func (a aws) service() string {
	code := a.Text(a.code)
	if a.product.own != sheet.Absent {
		return cmp.Or(a.product.text(a.Reader), code)
	}
	if a.products[code] == "" {
		a.products[strings.Clone(code)] = a.product.text(a.Reader)
	}
	return cmp.Or(a.products[code], code)
}

func (a aws) tags() map[string]string {
	tags := object(a.Reader, a.tagged)
	for name, column := range a.tagColumns {
		if value := a.Text(column); value != "" {
			tags[name] = strings.Clone(value)
		}
	}
	return withoutUserPrefix(withoutUserPrefix(tags, "user:"), "user_")
}

func (a aws) machine() string { return a.Text(a.usageType) }

// withoutUserPrefix gives the user's own tags their plain names too.
func withoutUserPrefix(tags map[string]string, prefix string) map[string]string {
	for name, value := range maps.Clone(tags) {
		tags[strings.TrimPrefix(name, prefix)] = value
	}
	return tags
}
