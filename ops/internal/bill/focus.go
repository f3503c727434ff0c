package bill

import (
	"strings"

	"github.com/go-dlock/dlock/ops/internal/sheet"
)

var focusColumns = [][]string{
	{"BilledCost"}, {"BillingCurrency"}, {"ProviderName", "ServiceProviderName", "Provider"}, {"ServiceName"}, {"BillingPeriodStart", "ChargePeriodStart"},
}

// focus is the FinOps Foundation's format, from version 1.0 on.
type focus struct {
	*sheet.Reader
	cost, currency, provider, service, account, period, start, end, category, pricing sheet.Column
	resource, name, sku, description, region, zone, tagged, details, meter            sheet.Column
}

func openFOCUS(r *sheet.Reader) layout {
	return focus{
		Reader: r, cost: r.Find("BilledCost"), currency: r.Find("BillingCurrency"), provider: r.Find(focusColumns[2]...), service: r.Find("ServiceName"),
		account: r.Find("SubAccountId", "BillingAccountId"), period: r.Find("BillingPeriodStart"), start: r.Find("ChargePeriodStart"),
		end: r.Find("ChargePeriodEnd", "BillingPeriodEnd"), category: r.Find("ChargeCategory"), pricing: r.Find("PricingCategory"),
		resource: r.Find("ResourceId"), name: r.Find("ResourceName"), sku: r.Find("SkuId"), description: r.Find("ChargeDescription"),
		region: r.Find("RegionId"), zone: r.Find("AvailabilityZone"), tagged: r.Find("Tags"),
		details: r.Find("x_SkuDetails", "x_UsageType"), meter: r.Find("x_SkuMeterSubcategory"),
	}
}

func (f focus) charge() Charge {
	return Charge{
		Amount: f.Number(f.cost), Currency: f.Text(f.currency), Provider: f.Text(f.provider), Service: f.Text(f.service), Account: f.Text(f.account),
		Period: optionalTime(f.Reader, f.period), Start: optionalTime(f.Reader, f.start), End: optionalTime(f.Reader, f.end),
		IsUsage: f.Text(f.category) == "" || strings.EqualFold(f.Text(f.category), "Usage"), Pricing: pricingOf(f.Text(f.pricing)),
		Resource: f.Text(f.resource), Name: f.Text(f.name), SKU: f.Text(f.sku), Description: f.Text(f.description), Region: f.Text(f.region), Zone: f.Text(f.zone),
	}
}

func (f focus) tags() map[string]string {
	return withoutUserPrefix(object(f.Reader, f.tagged), "user:")
}

func (f focus) machine() string { return f.Text(f.details) + " " + f.Text(f.meter) }
