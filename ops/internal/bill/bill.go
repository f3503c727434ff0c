// Package bill reads the bills that clouds export, each as the same kind of charge.
package bill

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/shopspring/decimal"
	"golang.org/x/text/currency"

	"github.com/go-dlock/dlock/ops/internal/sheet"
)

// A Charge is one row. Its strings keep that whole row in memory, unless they are cloned.
type Charge struct {
	Amount                      decimal.Decimal
	Discount                    decimal.Decimal // that the bill gives beside the amount, and has not taken off it
	Currency, Provider, Service string
	Account                     string

	Period     time.Time // the start of its billing period
	Start, End time.Time
	IsUsage    bool
	Pricing    Pricing

	Resource, Name   string
	SKU, Description string
	Region, Zone     string
}

// Pricing is the rate that usage is charged at.
type Pricing int

// The rates.
const (
	OnDemand  Pricing = iota
	Committed         // a reservation or a savings plan, which is paid for anyway
	Other             // such as Spot
)

// A layout is one kind of bill.
type layout interface {
	charge() Charge
	tags() map[string]string
	// machine describes the row's machine, as far as the bill does beside its description.
	machine() string
}

var layouts = []struct {
	required       [][]string // the first tells it from the others
	quantity, tags []string
	open           func(*sheet.Reader) layout
}{
	{focusColumns, []string{"PricingQuantity", "ConsumedQuantity"}, []string{"Tags"}, openFOCUS},
	{awsColumns, []string{"lineItem/UsageAmount"}, []string{"resource_tags"}, openAWS},
	{azureColumns, []string{"Quantity", "ConsumedQuantity", "UsageQuantity"}, []string{"Tags"}, openAzure},
	{gcpColumns, []string{"usage.amount_in_pricing_units", "usage"}, []string{"labels"}, openGCP},
}

const whatToExport = "export FOCUS or the Cost and Usage Report from AWS (Data Exports), FOCUS or cost details from Azure (Cost Management, Exports), " +
	"or the table of Google Cloud's billing export to BigQuery, as CSV or Parquet; or run dlockops cost pull"

// A Reader streams a bill's charges.
type Reader struct {
	*sheet.Reader
	layout         layout
	quantity, tags sheet.Column
	currencies     map[string]string
}

// Open finds out from its columns what kind of bill a file is.
func Open(file string, conventions sheet.Conventions) (*Reader, error) {
	var kinds [][][]string
	for _, l := range layouts {
		kinds = append(kinds, l.required)
	}
	rows, kind, err := sheet.OpenOneOf(file, conventions, kinds...)
	if errors.Is(err, sheet.ErrNoKind) {
		return nil, fmt.Errorf("%s is not a bill that dlockops reads; %s", file, whatToExport)
	} else if err != nil {
		return nil, err
	}
	return &Reader{rows, layouts[kind].open(rows), rows.Find(layouts[kind].quantity...), rows.Find(layouts[kind].tags...), make(map[string]string)}, nil
}

// Charge returns the row. One without times of its own is at the start of its period.
func (r *Reader) Charge() Charge {
	c := r.layout.charge()
	c.Currency = r.currency(c.Currency)
	if c.Period.IsZero() && c.Start.IsZero() {
		r.Fail(errors.New("the row has no date"))
	}
	if c.Start.IsZero() {
		c.Start = c.Period
	}
	if c.Period.IsZero() {
		c.Period = c.Start
	} else { // a period that starts at midnight in the east may be written in UTC, on the day before
		c.Period = c.Period.Add(14 * time.Hour)
	}
	if !c.End.After(c.Start) {
		c.End = c.Start.Add(time.Second)
	}
	return c
}

func (r *Reader) currency(text string) string {
	if code, isKnown := r.currencies[text]; isKnown {
		return code
	}
	code, err := Currency(text)
	if text == "" {
		r.Fail(errors.New("the row has no currency"))
	} else if err != nil {
		r.Fail(err)
	}
	r.currencies[strings.Clone(text)] = code
	return code
}

// Currency returns a code in capitals.
func Currency(text string) (string, error) {
	unit, err := currency.ParseISO(text)
	if err != nil || unit == (currency.Unit{}) {
		return "", fmt.Errorf("the currency %.20q is not a code of ISO 4217, such as USD, EUR or CNY", text)
	}
	return unit.String(), nil
}

// MayHaveTag is false only if the row lacks it. It spares most rows the parsing of their tags.
func (r *Reader) MayHaveTag(name string) bool {
	return r.tags == sheet.Absent || strings.Contains(sheet.Fold(r.Text(r.tags)), sheet.Fold(name))
}

// Tags returns the row's, with their keys in lower case.
func (r *Reader) Tags() map[string]string { return r.layout.tags() }

// Quantity returns how many units the row is priced for, if it says.
func (r *Reader) Quantity() (_ decimal.Decimal, isKnown bool) {
	if !r.HasValue(r.quantity) {
		return decimal.Zero, false
	} else if !r.IsNumber(r.quantity) && strings.HasPrefix(r.Text(r.quantity), "{") {
		quantity, err := decimal.NewFromString(object(r.Reader, r.quantity)["amount_in_pricing_units"])
		return quantity, err == nil
	}
	return r.Number(r.quantity), true
}

// optionalTime returns the zero time for an empty cell.
func optionalTime(rows *sheet.Reader, c sheet.Column) time.Time {
	if rows.Text(c) == "" {
		return time.Time{}
	}
	return rows.Time(c)
}

// pricingOf takes the words of FOCUS and of Azure.
func pricingOf(word string) Pricing {
	switch strings.ToLower(word) {
	case "", "standard", "ondemand", "on demand", "on-demand":
		return OnDemand
	case "committed", "commitment-based", "reservation", "savingsplan", "savings plan":
		return Committed
	}
	return Other
}
