package bill

import (
	"strings"

	"github.com/go-dlock/dlock/ops/internal/sheet"
)

// The names differ between enterprise, customer and pay-as-you-go agreements.
var azureColumns = [][]string{
	{"MeterCategory"}, {"CostInBillingCurrency", "Cost", "PreTaxCost"}, {"BillingCurrency", "BillingCurrencyCode", "Currency"}, {"Date", "UsageDate", "UsageDateTime"},
}

// azure is the file of cost details, which has a row for each day.
type azure struct {
	*sheet.Reader
	service, cost, currency, date, account, period, kind, pricing, reservation sheet.Column
	resource, name, sku, meter, series, region, zone, tagged, details          sheet.Column
}

func openAzure(r *sheet.Reader) layout {
	r.IsMonthFirst = true // in every country, unless a spreadsheet has saved it since
	return azure{
		Reader: r, service: r.Find(azureColumns[0]...), cost: r.Find(azureColumns[1]...), currency: r.Find(azureColumns[2]...), date: r.Find(azureColumns[3]...),
		account: r.Find("SubscriptionId", "SubscriptionGuid"), period: r.Find("BillingPeriodStartDate"), kind: r.Find("ChargeType"),
		pricing: r.Find("PricingModel"), reservation: r.Find("ReservationId"), resource: r.Find("ResourceId", "InstanceId"), name: r.Find("ResourceName"),
		sku: r.Find("MeterId"), meter: r.Find("MeterName"), series: r.Find("MeterSubCategory"), region: r.Find("ResourceLocation", "Location"),
		zone: r.Find("AvailabilityZone"), tagged: r.Find("Tags"), details: r.Find("AdditionalInfo"),
	}
}

func (a azure) charge() Charge {
	day := a.Time(a.date)
	c := Charge{
		Amount: a.Number(a.cost), Currency: a.Text(a.currency), Provider: "Microsoft", Service: a.Text(a.service), Account: a.Text(a.account),
		Period: optionalTime(a.Reader, a.period), Start: day, End: day.AddDate(0, 0, 1),
		IsUsage: a.Text(a.kind) == "" || strings.EqualFold(a.Text(a.kind), "Usage"), Pricing: pricingOf(a.Text(a.pricing)),
		Resource: a.Text(a.resource), Name: a.Text(a.name), SKU: a.Text(a.sku), Description: a.Text(a.meter), Region: a.Text(a.region), Zone: a.Text(a.zone),
	}
	if a.Text(a.reservation) != "" {
		c.Pricing = Committed
	}
	return c
}

func (a azure) tags() map[string]string { return object(a.Reader, a.tagged) }

func (a azure) machine() string { return a.Text(a.details) + " " + a.Text(a.series) }
