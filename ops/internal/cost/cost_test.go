package cost

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"

	"github.com/go-dlock/dlock/internal/testenv"
	"github.com/go-dlock/dlock/ops/internal/sheet"
)

func save(t *testing.T, content string) string {
	file := filepath.Join(t.TempDir(), "bill")
	testenv.OK(t, os.WriteFile(file, []byte(content), 0o600))
	return file
}

// table takes rows whose cells are separated by "|".
func table(rows ...string) string {
	var text strings.Builder
	w := csv.NewWriter(&text)
	for _, row := range rows {
		_ = w.Write(strings.Split(row, "|"))
	}
	w.Flush()
	return text.String()
}

func asParquet[T any](t *testing.T, rows ...T) string {
	var file bytes.Buffer
	testenv.OK(t, parquet.Write(&file, rows, parquet.Compression(&parquet.Snappy)))
	return file.String()
}

// outcome gives a report's lines, savings and notes, or its error.
func outcome(t *testing.T, prices, utilisation string, bills ...string) (text string) {
	opts := Options{SpotTag: "interruptible", IdleBelow: 5}
	var err error
	if prices != "" {
		opts.Prices, err = ReadPrices(save(t, prices), sheet.Conventions{})
		if err != nil {
			return err.Error()
		}
	}
	if utilisation != "" {
		opts.Utilisation, err = ReadUtilisation(save(t, utilisation), "percent", sheet.Conventions{})
		testenv.OK(t, err)
	}
	var files []string
	for _, content := range bills {
		files = append(files, save(t, content))
	}
	r, err := Read(t.Context(), files, opts)
	if err != nil {
		return err.Error()
	}
	for _, spend := range r.Currencies {
		for _, a := range spend.Lines {
			text += fmt.Sprintf("%s %s %s %s %s; ", a.Month, a.Provider, a.Service, a.Amount, spend.Currency)
		}
	}
	for _, list := range r.Lists() {
		text += "["
		for _, s := range list.Savings {
			text += s.Resource + " " + s.Estimate() + ";"
		}
		text += "] "
	}
	return text + strings.Join(r.Notes, " ")
}

var september, october = time.Date(2026, 9, 1, 0, 0, 0, 0, time.UTC), time.Date(2026, 10, 1, 0, 0, 0, 0, time.UTC)

const (
	ec2         = "Amazon Elastic Compute Cloud"
	linuxHour   = "$0.096 per On Demand Linux m5.large Instance Hour"
	inSeptember = "2026-09-01T00:00:00Z|2026-09-01T00:00:00Z|2026-10-01T00:00:00Z|USD|AmazonEC2"
)

var legacyReport = table(
	"bill/BillingPeriodStartDate|lineItem/UsageStartDate|lineItem/UsageEndDate|lineItem/CurrencyCode|lineItem/ProductCode|product/ProductName|lineItem/LineItemType|"+
		"lineItem/UnblendedCost|lineItem/UsageAmount|lineItem/UsageType|lineItem/LineItemDescription|lineItem/ResourceId|product/region|resourceTags/user:Interruptible",
	inSeptember+"|"+ec2+"|Usage|9.6|100|EU-BoxUsage:m5.large|"+linuxHour+"|i-1|eu-west-1|true",
	inSeptember+"|"+ec2+"|Credit|-1.1E-7|0||||eu-west-1|")

func TestEachCloudsOwnBillIsReadAsItIsDownloaded(t *testing.T) {
	type awsRow struct {
		Period    deprecated.Int96  `parquet:"bill_billing_period_start_date"`
		Start     time.Time         `parquet:"line_item_usage_start_date,timestamp(millisecond)"`
		End       time.Time         `parquet:"line_item_usage_end_date,timestamp(microsecond)"`
		Currency  string            `parquet:"line_item_currency_code"`
		Code      string            `parquet:"line_item_product_code"`
		Product   map[string]string `parquet:"product"`
		Kind      string            `parquet:"line_item_line_item_type"`
		Cost      float64           `parquet:"line_item_unblended_cost"`
		Amount    float64           `parquet:"line_item_usage_amount"`
		UsageType string            `parquet:"line_item_usage_type"`
		Resource  string            `parquet:"line_item_resource_id,optional"`
		Tags      map[string]string `parquet:"resource_tags"`
	}
	period, product := deprecated.Int96{0, 0, uint32(2440588 + september.Unix()/86400)}, map[string]string{"product_name": ec2, "tenancy": "Shared"}

	type described struct {
		ID          string `parquet:"id"`
		Description string `parquet:"description"`
	}
	type label struct {
		Key   string `parquet:"key"`
		Value string `parquet:"value"`
	}
	type credit struct {
		Name   string  `parquet:"name"`
		Amount float64 `parquet:"amount"`
	}
	type gcpRow struct {
		Service  described `parquet:"service"`
		SKU      described `parquet:"sku"`
		Start    time.Time `parquet:"usage_start_time"`
		Labels   []label   `parquet:"labels"`
		Cost     float64   `parquet:"cost"`
		Currency string    `parquet:"currency"`
		Credits  []credit  `parquet:"credits,list"`
		Invoice  struct {
			Month string `parquet:"month"`
		} `parquet:"invoice"`
		Resource struct {
			Name string `parquet:"global_name"`
		} `parquet:"resource"`
		Usage struct {
			Amount float64 `parquet:"amount_in_pricing_units"`
		} `parquet:"usage"`
	}
	vm := gcpRow{
		Service: described{"6F81", "Compute Engine"}, SKU: described{"CF4E", "E2 Instance Core running in Americas"}, Start: october.Add(time.Hour),
		Labels: []label{{"team", "a"}, {"interruptible", "true"}}, Cost: 10.3, Currency: "EUR", Credits: []credit{{"a", -0.1}, {"b", -0.2}},
	}
	vm.Invoice.Month, vm.Resource.Name, vm.Usage.Amount = "202609", "vm", 100

	type focusRow struct {
		BilledCost                                 [16]byte `parquet:",decimal(18:38)"`
		BillingPeriodStart                         int32    `parquet:",date"`
		BillingCurrency, ProviderName, ServiceName string
	}
	minusOne := [16]byte(bytes.Repeat([]byte{0xff}, 16))

	const prices = "InstanceType,SpotPrice\nm5.large,0.036\nStandard_D2s_v3,0.02\nCF4E,0.03\n"
	const aws, azure, gcp = "2026-09 AWS " + ec2 + " 9.59999989 USD; [] [i-1 6.00 USD;]", "2026-09 Microsoft Virtual Machines 97.5 EUR; [] [/virtualMachines/a 2.02 EUR;]",
		"2026-09 Google Cloud Compute Engine 10 EUR; [] [vm 7.00 EUR;]"
	for name, c := range map[string]struct{ bill, want string }{
		"the legacy report": {legacyReport, aws},
		"report 2.0": {table(
			"bill_billing_period_start_date|line_item_usage_start_date|line_item_usage_end_date|line_item_currency_code|line_item_product_code|product|line_item_line_item_type|"+
				"line_item_unblended_cost|line_item_net_unblended_cost|line_item_usage_amount|line_item_usage_type|line_item_resource_id|resource_tags",
			inSeptember+`|{"product_name":"`+ec2+`"}|Usage|9.6|9.1|100|BoxUsage:m5.large|i-1|{"user_interruptible":"true"}`,
			inSeptember+"|{}|Credit|-1.1E-7||0|||{}"), aws + " AWS's amounts are its unblended costs. Its net costs are 0.5 USD less."},
		"report 2.0 as Parquet": {asParquet(t,
			awsRow{period, september, october, "USD", "AmazonEC2", product, "Usage", 9.6, 100, "BoxUsage:m5.large", "i-1", map[string]string{"user_interruptible": "true"}},
			awsRow{period, september, october, "USD", "AmazonEC2", nil, "Credit", -1.1e-7, 0, "", "", nil}), aws},
		"an enterprise agreement": {table(
			"BillingPeriodStartDate|Date|MeterCategory|MeterName|Quantity|CostInBillingCurrency|BillingCurrencyCode|ResourceId|AdditionalInfo|Tags|ChargeType|PricingModel",
			`09/01/2026|09/03/2026|Virtual Machines|D2 v3/D2s v3|24|2.5|EUR|/virtualMachines/a|{"ServiceType":"Standard_D2s_v3"}|"interruptible": "true","b": "c"|Usage|OnDemand`,
			`09/01/2026|09/03/2026|Virtual Machines||1|100|EUR|/virtualMachines/a|||Purchase|Reservation`,
			`09/01/2026|09/04/2026|Virtual Machines||1|-5|EUR|/virtualMachines/b||"interruptible": "true"|Refund|OnDemand`), azure},
		"a customer agreement's open month": {table("billingPeriodStartDate|date|meterCategory|costInBillingCurrency|billingCurrency|costInUsd|provider",
			"|09/03/2026|Storage|1.5|EUR|1.7|Azure"), "2026-09 Microsoft Storage 1.5 EUR;"},
		"Azure's, saved in Germany": {"Date;MeterCategory;Cost;Currency\n03.09.2026;Storage;1,5;EUR\n", "2026-09 Microsoft Storage 1.5 EUR;"},
		"Azure's, saved in Britain": {"Date,MeterCategory,Cost,Currency\n03/09/2026,Storage,1,GBP\n13/09/2026,Storage,1,GBP\n", "give --date-order dmy"},
		"BigQuery's CSV": {table("service.description|sku.id|sku.description|usage_start_time|labels|cost|currency|credits|invoice.month|resource.global_name|usage.amount_in_pricing_units",
			`Compute Engine|CF4E|E2 Instance Core running in Americas|2026-10-01 01:00:00.000000 UTC|[{"key":"interruptible","value":"true"}]|10.3|EUR|[{"amount":-0.1},{"amount":-0.2}]|202609|vm|100`), gcp},
		"BigQuery's CSV with JSON": {table("service|sku|usage_start_time|labels|cost|currency|credits|invoice|resource|usage",
			`{"service":{"description":"Compute Engine"}}|{"id":"CF4E"}|2026-10-01 01:00:00 UTC|{"labels":[{"key":"interruptible","value":"true"}]}|10.3|EUR|{"credits":[{"amount":"-0.3"}]}|`+
				`{"invoice":{"month":"202609"}}|{"global_name":"vm"}|{"amount_in_pricing_units":100}`), gcp},
		"BigQuery's Parquet":   {asParquet(t, vm), gcp},
		"FOCUS as Parquet":     {asParquet(t, focusRow{minusOne, int32(september.Unix() / 86400), "USD", "AWS", "S3"}), "2026-09 AWS S3 -0.000000000000000001 USD;"},
		"half a Parquet file":  {asParquet(t, vm)[:200], "not a whole Parquet file"},
		"without credits":      {table("service.description|usage_start_time|cost|currency", "a|2026-09-01|1|EUR"), "a column named credits"},
		"Cost Explorer's":      {table("Service|EC2($)|Total costs($)", "2026-09-01|1|1"), "is not a bill that dlockops reads; export FOCUS or"},
		"a period in the east": {table(focusHead, "2026-08-31T16:00:00Z|1|cny|Alibaba|ECS"), "2026-09 Alibaba ECS 1 CNY;"},
		"no currency":          {table(focusHead, "2026-09-01|1|Dollars|AWS|S3"), `bill:2: the currency "Dollars" is not a code`},
	} {
		t.Run(name, func(t *testing.T) { testenv.Contains(t, outcome(t, prices, "", c.bill), c.want) })
	}
}

const focusHead = "BillingPeriodStart|BilledCost|BillingCurrency|ProviderName|ServiceName"

func TestChargesThatComeTwiceGetAWarning(t *testing.T) {
	rows := func(from, to int) string {
		all := []string{focusHead}
		for i := from; i < to; i++ {
			all = append(all, fmt.Sprint("2026-09-01|", i+1, "|USD|AWS|S3"))
		}
		return table(all...)
	}
	testenv.Contains(t, outcome(t, "", "", legacyReport, legacyReport), "Warning: the totals may be too high. The same charges are in both", ": 2 rows.")
	testenv.Contains(t, outcome(t, "", "", rows(0, 3)+rows(2, 5)), "The same charges are twice in", ": 1 row.")
	large := rows(0, maxSampled+5000)
	testenv.Contains(t, outcome(t, "", "", large, rows(maxSampled, maxSampled+9000)), "are in both", ": about ")
	testenv.Equal(t, "a warning about different rows", strings.Contains(outcome(t, "", "", large, rows(maxSampled+5000, maxSampled+9000)), "Warning"), false)
}

// used returns a row of 100 hours that are tagged for Spot, and end with a day of September.
func used(resource string, day int, cost, pricing, description, zone string) string {
	at := september.AddDate(0, 0, day-1)
	return strings.Join([]string{"2026-09-01", cost, "USD", "AWS", ec2, at.Format(time.DateOnly), at.AddDate(0, 0, 1).Format(time.DateOnly),
		resource, pricing, description, "eu-west-1", zone, "100", `{"interruptible":"true"}`}, "|")
}

const usageHead = focusHead + "|ChargePeriodStart|ChargePeriodEnd|ResourceId|PricingCategory|ChargeDescription|RegionId|AvailabilityZone|PricingQuantity|Tags"

func TestOnlyRunningMachinesOnDemandGoOnSpotAtTheirOwnPrice(t *testing.T) {
	windowsHour := strings.Replace(linuxHour, "Linux", "Windows", 1)
	bill := table(usageHead,
		used("in-a", 30, "10", "Standard", linuxHour, "eu-west-1a"), used("no-zone", 29, "10", "Standard", linuxHour, ""),
		used("windows", 30, "20", "Standard", windowsHour, "eu-west-1a"), used("rhel", 30, "15", "Standard", strings.Replace(linuxHour, "Linux", "RHEL", 1), "eu-west-1a"),
		used("a-volume", 30, "9", "Standard", "$0.08 per GB-month of gp3 for m5.large", ""), used("gateway", 30, "9", "Standard", "$0.045 per NAT Gateway Hour", ""),
		used("stopped", 3, "10", "Standard", linuxHour, ""), used("reserved", 30, "0", "Committed", linuxHour, ""), used("spot", 30, "3", "Dynamic", linuxHour, ""))
	history := table("AvailabilityZone|InstanceType|ProductDescription|SpotPrice|Timestamp",
		"eu-west-1a|m5.large|Linux/UNIX|0.03|2026-09-02", "eu-west-1a|m5.large|Linux/UNIX|0.09|2026-09-01", "eu-west-1b|m5.large|Linux/UNIX|0.04|2026-09-01",
		"us-east-1a|m5.large|Linux/UNIX|0.07|2026-09-01", "eu-west-1a|m5.large|Windows|0.12|2026-09-01")
	testenv.Contains(t, outcome(t, history, "", bill), "[windows 8.00 USD;in-a 7.00 USD;no-zone 6.00 USD;rhel unknown;]", "still runs on demand: a-volume and 4 more.")
	testenv.Contains(t, outcome(t, "InstanceType,SpotPrice\nm5.large,0.03\n", "", bill), "[in-a 7.00 USD;no-zone 7.00 USD;rhel unknown;windows unknown;]")
	testenv.Contains(t, outcome(t, "InstanceType,SpotPrice,Currency\nm5.large,0.03,Dollars\n", "", bill), `:2: the currency "Dollars" is not a code`)
}

func TestOnlyWhatIsStillPaidForAndWasMeasuredThenIsIdle(t *testing.T) {
	bill := table(usageHead, used("idle", 30, "7", "Standard", "", ""), used("gone", 3, "240", "Standard", "", ""), used("january", 30, "8", "Standard", "", ""),
		used("planned", 30, "50", "Committed", "", ""), used("busy-once", 30, "6", "Standard", "", ""))
	samples := []string{"id|time|cpu", "january|2026-01-01|1", "january|2026-01-09|1", "busy-once|2026-01-05|90", "idle|2026-09-02|NaN"}
	for _, id := range []string{"idle", "gone", "planned", "busy-once"} {
		samples = append(samples, id+"|2026-09-01|1", id+"|2026-09-03|2")
	}
	testenv.Contains(t, outcome(t, "", table(samples...), bill), "[idle 7.00 USD;busy-once 6.00 USD;]",
		"gone: not used, since it is no longer billed", "january: not judged, since it is from other months", "covered by a reservation or a savings plan: planned.")
}
